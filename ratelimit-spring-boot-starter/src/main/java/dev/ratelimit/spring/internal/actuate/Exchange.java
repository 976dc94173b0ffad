package dev.ratelimit.spring.internal.actuate;

import java.security.Principal;
import org.jspecify.annotations.Nullable;
import org.springframework.http.ResponseCookie;

/** What the operations need of a request and its response, and Actuator does not give them. */
interface Exchange {

    @Nullable
    String header(String name);

    @Nullable
    String cookie(String name);

    @Nullable
    Principal principal();

    /** Spring Security's {@code CsrfToken}, if it has one for this request. It may block. */
    @Nullable
    Object csrfToken();

    void setHeader(String name, String value);

    void addCookie(ResponseCookie cookie);
}
