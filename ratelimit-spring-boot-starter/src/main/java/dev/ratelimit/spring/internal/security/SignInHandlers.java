package dev.ratelimit.spring.internal.security;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.spring.StaleCredentials;
import dev.ratelimit.spring.internal.reactive.LimitedRequest;
import java.util.function.BiConsumer;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.security.web.server.authentication.AuthenticationWebFilter;
import org.springframework.security.web.server.authentication.ServerAuthenticationFailureHandler;
import org.springframework.security.web.server.authentication.ServerAuthenticationSuccessHandler;
import org.springframework.security.web.server.authentication.ServerHttpBasicAuthenticationConverter;
import org.springframework.security.web.server.authorization.ExceptionTranslationWebFilter;
import org.springframework.security.web.server.authorization.ServerAccessDeniedHandler;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Mono;
import reactor.util.context.ContextView;

/**
 * Tells a request how its authentication went. Reactive Spring Security publishes no events, so its filters' handlers
 * are wrapped. It has setters for them but no getters.
 */
final class SignInHandlers {

    private SignInHandlers() {}

    static void install(WebFilter filter) {
        if (filter instanceof AuthenticationWebFilter authentication) {
            reportSuccesses(authentication);
            reportFailures(authentication);
        } else if (filter instanceof ExceptionTranslationWebFilter translation) {
            reportDenials(translation);
        }
    }

    static boolean checksBasic(WebFilter filter) {
        return filter instanceof AuthenticationWebFilter
                && field(filter, "authenticationConverter") instanceof ServerHttpBasicAuthenticationConverter;
    }

    static Object field(WebFilter filter, String name) {
        return requireNonNull(new DirectFieldAccessor(filter).getPropertyValue(name));
    }

    private static void reportSuccesses(AuthenticationWebFilter filter) {
        var original = (ServerAuthenticationSuccessHandler) field(filter, "authenticationSuccessHandler");
        filter.setAuthenticationSuccessHandler((passing, authentication) -> reporting(
                passing.getExchange(),
                (request, context) -> {
                    request.signIn().recordSuccess(authentication instanceof UsernamePasswordAuthenticationToken);
                    request.authenticatedIn(
                            passing.getExchange()
                                    .mutate()
                                    .principal(Mono.just(authentication))
                                    .build(),
                            context);
                },
                original.onAuthenticationSuccess(passing, authentication)));
    }

    private static void reportFailures(AuthenticationWebFilter filter) {
        var original = (ServerAuthenticationFailureHandler) field(filter, "authenticationFailureHandler");
        boolean basic = checksBasic(filter);
        filter.setAuthenticationFailureHandler((passing, failure) -> {
            LimitedRequest request = LimitedRequest.of(passing.getExchange());
            if (request != null && basic) {
                request.signIn().recordBasicFailure();
            } else if (request != null) {
                request.signIn().recordFailure(null);
            }
            if (Authentications.wereGenuine(failure)) {
                StaleCredentials.mark(passing.getExchange());
            }
            return original.onAuthenticationFailure(passing, failure);
        });
    }

    /** A caller with a session has passed no authenticating filter. */
    private static void reportDenials(ExceptionTranslationWebFilter filter) {
        var original = (ServerAccessDeniedHandler) field(filter, "accessDeniedHandler");
        filter.setAccessDeniedHandler((exchange, denied) -> reporting(
                exchange,
                (request, context) -> request.authenticatedIn(exchange, context),
                original.handle(exchange, denied)));
    }

    private static Mono<Void> reporting(
            ServerWebExchange exchange, BiConsumer<LimitedRequest, ContextView> report, Mono<Void> handling) {
        return Mono.deferContextual(context -> {
            LimitedRequest request = LimitedRequest.of(exchange);
            if (request != null) {
                report.accept(request, context);
            }
            return handling;
        });
    }
}
