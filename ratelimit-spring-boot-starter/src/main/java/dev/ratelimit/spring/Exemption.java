package dev.ratelimit.spring;

import jakarta.servlet.http.HttpServletRequest;

/** Frees requests from limits. It takes effect where {@code exempt.beans} names the bean. */
@FunctionalInterface
public interface Exemption {

    /** Tells whether the request is exempt. If the call throws, it is not. */
    boolean exempts(HttpServletRequest request);
}
