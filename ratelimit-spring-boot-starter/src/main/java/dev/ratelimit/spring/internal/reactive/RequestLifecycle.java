package dev.ratelimit.spring.internal.reactive;

import org.springframework.core.Ordered;
import org.springframework.http.server.reactive.HttpHandler;
import org.springframework.http.server.reactive.HttpHandlerDecoratorFactory;

/**
 * Surrounds all that WebFlux does for a request. Only here are its forwarded headers still as they were sent, and only
 * here is the status known that an error handler gave it.
 */
public final class RequestLifecycle implements HttpHandlerDecoratorFactory, Ordered {

    private final ReactiveLimiter limiter;

    public RequestLifecycle(ReactiveLimiter limiter) {
        this.limiter = limiter;
    }

    @Override
    public HttpHandler apply(HttpHandler handler) {
        return (request, response) -> {
            LimitedRequest limited = new LimitedRequest(limiter, request, response);
            return limited.enclose(() -> handler.handle(request, limited.response));
        };
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }
}
