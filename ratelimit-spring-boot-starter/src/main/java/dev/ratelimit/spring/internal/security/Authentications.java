package dev.ratelimit.spring.internal.security;

import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.security.authentication.AuthenticationTrustResolverImpl;
import org.springframework.security.core.Authentication;
import org.springframework.security.oauth2.core.ClaimAccessor;
import org.springframework.security.oauth2.core.OAuth2AuthenticatedPrincipal;
import org.springframework.util.ClassUtils;

/** Reads an authentication, on either web stack. */
final class Authentications {

    static final boolean HAVE_CLAIMS = ClassUtils.isPresent(
            "org.springframework.security.oauth2.core.ClaimAccessor", Authentications.class.getClassLoader());

    /** Thrown only after the signature was verified, so the token was not guessed. */
    private static final String GENUINE_JWT = "org.springframework.security.oauth2.jwt.JwtValidationException";

    private static final AuthenticationTrustResolverImpl TRUST = new AuthenticationTrustResolverImpl();

    private Authentications() {}

    /** Returns null for an anonymous one. */
    static @Nullable Authentication signedIn(@Nullable Authentication authentication) {
        return TRUST.isAuthenticated(authentication) ? authentication : null;
    }

    static boolean hasAuthority(Authentication authentication, String authority) {
        return authentication.getAuthorities().stream().anyMatch(granted -> authority.equals(granted.getAuthority()));
    }

    static @Nullable Object claim(Authentication authentication, String name) {
        return HAVE_CLAIMS ? Tokens.claim(authentication, name) : null;
    }

    /** Tells whether credentials were rejected although they were once valid. */
    static boolean wereGenuine(Throwable failure) {
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            if (cause.getClass().getName().equals(GENUINE_JWT)) {
                return true;
            }
        }
        return false;
    }

    /** Loaded only where the OAuth 2 classes are. */
    private static final class Tokens {
        static @Nullable Object claim(Authentication authentication, String name) {
            if (authentication.getPrincipal() instanceof OAuth2AuthenticatedPrincipal principal) {
                return principal.getAttribute(name);
            }
            return Stream.of(authentication.getPrincipal(), authentication.getCredentials())
                    .filter(ClaimAccessor.class::isInstance)
                    .findFirst()
                    .map(token -> ((ClaimAccessor) token).getClaims().get(name))
                    .orElse(null);
        }
    }
}
