package dev.ratelimit.spring.internal.security;

import dev.ratelimit.spring.internal.reactive.ReactiveSecurity;
import java.security.Principal;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.context.ReactiveSecurityContextHolder;
import org.springframework.security.core.context.SecurityContext;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.security.web.server.WebFilterChainProxy;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.cors.reactive.CorsWebFilter;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Spring Security's answers, for WebFlux. */
public final class SpringReactiveSecurity implements ReactiveSecurity, SpringSecuritySetup, SmartInitializingSingleton {

    private record Chains(
            Map<SecurityWebFilterChain, List<WebFilter>> filters, ReactiveSecurityUrls urls, boolean checksBasic) {}

    private final SingletonSupplier<Chains> chains;

    public SpringReactiveSecurity(ListableBeanFactory beans) {
        chains = SingletonSupplier.of(() -> {
            Map<SecurityWebFilterChain, List<WebFilter>> filters = new LinkedHashMap<>();
            // The default chain is no bean.
            beans.getBeanProvider(WebFilter.class).stream()
                    .filter(WebFilterChainProxy.class::isInstance)
                    .flatMap(proxy -> ((List<?>) SignInHandlers.field(proxy, "filters")).stream())
                    .map(SecurityWebFilterChain.class::cast)
                    .forEach(chain ->
                            filters.put(chain, chain.getWebFilters().toStream().toList()));
            List<WebFilter> all = Stream.concat(
                            filters.values().stream().flatMap(List::stream),
                            beans.getBeanProvider(WebFilter.class).stream())
                    .distinct()
                    .toList();
            ReactiveSecurityUrls urls = new ReactiveSecurityUrls(filters);
            all.forEach(SignInHandlers::install);
            return new Chains(filters, urls, all.stream().anyMatch(SignInHandlers::checksBasic));
        });
    }

    @Override
    public void afterSingletonsInstantiated() {
        chains.obtain();
    }

    /** A filter of the application's may set either the exchange's principal or the security context. */
    @Override
    public Mono<Principal> principal(ServerWebExchange exchange) {
        return exchange.getPrincipal()
                .filter(SpringReactiveSecurity::isSignedIn)
                .switchIfEmpty(ReactiveSecurityContextHolder.getContext()
                        .<Principal>mapNotNull(SecurityContext::getAuthentication)
                        .filter(SpringReactiveSecurity::isSignedIn));
    }

    @Override
    public boolean hasAuthority(Principal principal, String authority) {
        return principal instanceof Authentication signedIn && Authentications.hasAuthority(signedIn, authority);
    }

    @Override
    public @Nullable Object claim(Principal principal, String name) {
        return principal instanceof Authentication signedIn ? Authentications.claim(signedIn, name) : null;
    }

    @Override
    public boolean guardsRequests() {
        return !chains.obtain().filters().isEmpty() || checksBasic();
    }

    @Override
    public boolean checksBasic() {
        return chains.obtain().checksBasic();
    }

    @Override
    public Flux<WebFilter> corsFilters(ServerWebExchange exchange) {
        return Flux.fromIterable(chains.obtain().filters().entrySet())
                .filterWhen(chain -> chain.getKey().matches(exchange))
                .next()
                .flatMapIterable(Map.Entry::getValue)
                .filter(CorsWebFilter.class::isInstance);
    }

    @Override
    public boolean answersItself(String method, String path) {
        return chains.obtain().urls().include(method, path);
    }

    private static boolean isSignedIn(Principal principal) {
        return !(principal instanceof Authentication authentication)
                || Authentications.signedIn(authentication) != null;
    }
}
