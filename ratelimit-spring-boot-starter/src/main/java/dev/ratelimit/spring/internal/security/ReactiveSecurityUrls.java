package dev.ratelimit.spring.internal.security;

import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.server.RequestPath;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.security.web.server.authentication.AuthenticationWebFilter;
import org.springframework.security.web.server.authentication.RedirectServerAuthenticationSuccessHandler;
import org.springframework.security.web.server.authentication.ServerFormLoginAuthenticationConverter;
import org.springframework.security.web.server.authentication.WebFilterChainServerAuthenticationSuccessHandler;
import org.springframework.security.web.server.util.matcher.ServerWebExchangeMatcher;
import org.springframework.util.ReflectionUtils;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Mono;

/** As {@link ServletSecurityUrls}, for WebFlux: the URLs that Spring Security's filters answer themselves. */
final class ReactiveSecurityUrls {

    /** Their matchers choose requests that they check and then pass on. */
    private static final Pattern PASSING =
            Pattern.compile("CsrfWebFilter|HttpsRedirectWebFilter|OAuth2AuthorizationCodeGrantWebFilter");

    private final Map<SecurityWebFilterChain, List<ServerWebExchangeMatcher>> matchers = new LinkedHashMap<>();

    ReactiveSecurityUrls(Map<SecurityWebFilterChain, List<WebFilter>> chains) {
        chains.forEach((chain, filters) -> matchers.put(
                chain,
                filters.stream()
                        .filter(filter -> !(filter instanceof AuthenticationWebFilter) || endsAtSignIn(filter))
                        .flatMap(filter -> matchersOf(filter).stream())
                        .filter(matcher ->
                                Stream.of("GET", "POST").noneMatch(method -> matches(matcher, method, "/~/~")))
                        .toList()));
    }

    boolean include(String method, String path) {
        return matchers.entrySet().stream()
                .filter(chain -> isTrueAtOnce(() -> chain.getKey().matches(exchange(method, path))))
                .limit(1)
                .flatMap(chain -> chain.getValue().stream())
                .anyMatch(matcher -> matches(matcher, method, path));
    }

    /** With a handler of the application's own, only a login form is known not to go on. */
    private static boolean endsAtSignIn(WebFilter filter) {
        Object handler = SignInHandlers.field(filter, "authenticationSuccessHandler");
        return handler instanceof RedirectServerAuthenticationSuccessHandler
                || (SignInHandlers.field(filter, "authenticationConverter")
                                instanceof ServerFormLoginAuthenticationConverter
                        && !(handler instanceof WebFilterChainServerAuthenticationSuccessHandler));
    }

    private static List<ServerWebExchangeMatcher> matchersOf(WebFilter filter) {
        List<ServerWebExchangeMatcher> found = new ArrayList<>();
        ReflectionUtils.doWithFields(
                filter.getClass(),
                field -> {
                    ReflectionUtils.makeAccessible(field);
                    if (field.get(filter) instanceof ServerWebExchangeMatcher matcher) {
                        found.add(matcher);
                    }
                },
                field -> field.getDeclaringClass().getName().startsWith("org.springframework.security.")
                        && !PASSING.matcher(field.getDeclaringClass().getSimpleName())
                                .matches());
        return found;
    }

    private static boolean matches(ServerWebExchangeMatcher matcher, String method, String path) {
        return isTrueAtOnce(
                () -> matcher.matches(exchange(method, path)).map(ServerWebExchangeMatcher.MatchResult::isMatch));
    }

    /** A matcher that fails or waits needs more than a path. */
    private static boolean isTrueAtOnce(Supplier<Mono<Boolean>> question) {
        CompletableFuture<Boolean> answer =
                Mono.defer(question).onErrorComplete().toFuture();
        return !answer.cancel(false) && Boolean.TRUE.equals(answer.join());
    }

    /** An exchange that has only a method and a path. */
    private static ServerWebExchange exchange(String method, String path) {
        ServerHttpRequest request = answering(
                ServerHttpRequest.class,
                Map.of(
                        "getMethod", HttpMethod.valueOf(method),
                        "getPath", RequestPath.parse(path, null),
                        "getHeaders", new HttpHeaders()));
        return answering(ServerWebExchange.class, Map.of("getRequest", request, "getAttributes", new HashMap<>()));
    }

    private static <T> T answering(Class<T> type, Map<String, Object> answers) {
        return type.cast(Proxy.newProxyInstance(
                type.getClassLoader(),
                new Class<?>[] {type},
                (proxy, called, arguments) -> answers.get(called.getName())));
    }
}
