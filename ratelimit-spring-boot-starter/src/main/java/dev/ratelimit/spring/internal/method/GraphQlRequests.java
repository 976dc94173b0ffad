package dev.ratelimit.spring.internal.method;

import io.micrometer.context.ContextRegistry;
import jakarta.servlet.http.HttpServletRequest;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.graphql.server.WebGraphQlInterceptor;
import org.springframework.graphql.server.WebGraphQlRequest;
import org.springframework.graphql.server.WebGraphQlResponse;
import reactor.core.publisher.Mono;
import reactor.util.context.Context;

/**
 * Shows each GraphQL field its servlet request. A field that follows an asynchronous one runs on another thread, where
 * it would count as another caller. Spring GraphQL restores registered thread-local values around each field.
 */
public final class GraphQlRequests implements WebGraphQlInterceptor, Ordered {

    private static final String KEY = GraphQlRequests.class.getName();

    public GraphQlRequests() {
        ContextRegistry.getInstance().registerThreadLocalAccessor(KEY, ServletOrigins.LENT);
    }

    @Override
    public Mono<WebGraphQlResponse> intercept(WebGraphQlRequest query, Chain chain) {
        AtomicReference<@Nullable HttpServletRequest> lent = new AtomicReference<>(ServletOrigins.current());
        // Work that a field has started may outlive the request, which the container then uses again.
        return chain.next(query).doFinally(signal -> lent.set(null)).contextWrite(Context.of(KEY, lent));
    }

    /** Another interceptor may leave the request's thread. */
    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }
}
