package dev.ratelimit.spring.internal.reactive;

import dev.ratelimit.spring.internal.http.SecuritySetup;
import java.security.Principal;
import org.jspecify.annotations.Nullable;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** What the filters ask about authentication. These defaults are WebFlux's answers. */
public interface ReactiveSecurity extends SecuritySetup {

    /** For an application without Spring Security. */
    ReactiveSecurity NONE = new ReactiveSecurity() {};

    default Mono<Principal> principal(ServerWebExchange exchange) {
        return exchange.getPrincipal();
    }

    default boolean hasAuthority(Principal principal, String authority) {
        return false;
    }

    default @Nullable Object claim(Principal principal, String name) {
        return null;
    }

    /** The CORS filters that the request would pass on its way through authentication. */
    default Flux<WebFilter> corsFilters(ServerWebExchange exchange) {
        return Flux.empty();
    }
}
