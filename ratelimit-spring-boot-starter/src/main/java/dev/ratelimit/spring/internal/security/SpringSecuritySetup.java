package dev.ratelimit.spring.internal.security;

import dev.ratelimit.spring.internal.http.SecuritySetup;

/** What holds for Spring Security on either web stack. */
interface SpringSecuritySetup extends SecuritySetup {

    @Override
    default boolean reportsSignIns() {
        return true;
    }

    @Override
    default boolean hasClaims() {
        return Authentications.HAVE_CLAIMS;
    }
}
