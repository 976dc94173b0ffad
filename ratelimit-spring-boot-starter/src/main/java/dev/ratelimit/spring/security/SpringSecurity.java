package dev.ratelimit.spring.security;

import dev.ratelimit.spring.web.Security;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.security.Principal;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.security.authentication.AuthenticationTrustResolverImpl;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.security.core.context.SecurityContextHolderStrategy;
import org.springframework.security.oauth2.core.ClaimAccessor;
import org.springframework.security.oauth2.core.OAuth2AuthenticatedPrincipal;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.authentication.AbstractAuthenticationProcessingFilter;
import org.springframework.security.web.util.matcher.RequestMatcher;
import org.springframework.util.ClassUtils;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.filter.CorsFilter;
import org.springframework.web.util.ServletRequestPathUtils;

/** Spring Security's answers. */
public final class SpringSecurity implements Security {

    private static final boolean OAUTH = ClassUtils.isPresent(
            "org.springframework.security.oauth2.core.ClaimAccessor", SpringSecurity.class.getClassLoader());

    private final AuthenticationTrustResolverImpl trust = new AuthenticationTrustResolverImpl();
    private final SingletonSupplier<List<SecurityFilterChain>> chains;
    private final SecurityContextHolderStrategy contexts;

    public SpringSecurity(ListableBeanFactory beans) {
        chains = SingletonSupplier.of(() ->
                beans.getBeanProvider(SecurityFilterChain.class).orderedStream().toList());
        contexts = beans.getBeanProvider(SecurityContextHolderStrategy.class)
                .getIfUnique(SecurityContextHolder::getContextHolderStrategy);
    }

    @Override
    public @Nullable Principal principal(HttpServletRequest request) {
        Principal principal = request.getUserPrincipal();
        return principal != null ? principal : authentication();
    }

    @Override
    public boolean hasAuthority(HttpServletRequest request, String authority) {
        Authentication authentication = authentication();
        return authentication == null
                ? request.isUserInRole(authority)
                : authentication.getAuthorities().stream()
                        .anyMatch(granted -> authority.equals(granted.getAuthority()));
    }

    @Override
    public boolean reportsSignIns() {
        return true;
    }

    @Override
    public boolean hasClaims() {
        return OAUTH;
    }

    @Override
    public @Nullable Object claim(HttpServletRequest request, String name) {
        Authentication authentication = authentication();
        return authentication == null ? null : Tokens.claim(authentication, name);
    }

    @Override
    public boolean guardsRequests() {
        return !chains.obtain().isEmpty();
    }

    @Override
    public List<Filter> corsFilters(HttpServletRequest request) {
        ServletRequestPathUtils.parseAndCache(request);
        return chains.obtain().stream()
                .filter(chain -> chain.matches(request))
                .limit(1)
                .flatMap(chain -> chain.getFilters().stream())
                .filter(CorsFilter.class::isInstance)
                .toList();
    }

    /** Spring Security offers no way to read a login filter's URL, so its matcher is tried on a made-up request. */
    @Override
    public boolean isLoginUrl(String path) {
        return chains.obtain().stream()
                .flatMap(chain -> chain.getFilters().stream())
                .filter(AbstractAuthenticationProcessingFilter.class::isInstance)
                .map(filter -> new DirectFieldAccessor(filter).getPropertyValue("requiresAuthenticationRequestMatcher"))
                .anyMatch(matcher -> matcher instanceof RequestMatcher login && matches(login, path));
    }

    private static boolean matches(RequestMatcher matcher, String path) {
        Map<String, Object> answers = Map.of(
                "getMethod",
                "POST",
                "getRequestURI",
                path,
                "getServletPath",
                path,
                "getContextPath",
                "",
                "getDispatcherType",
                DispatcherType.REQUEST);
        Object request = Proxy.newProxyInstance(
                HttpServletRequest.class.getClassLoader(),
                new Class<?>[] {HttpServletRequest.class},
                (proxy, method, arguments) -> method.isDefault()
                        ? InvocationHandler.invokeDefault(proxy, method, arguments)
                        : answers.get(method.getName()));
        try {
            return matcher.matches((HttpServletRequest) request);
        } catch (RuntimeException needsMoreThanAPath) {
            return false;
        }
    }

    private @Nullable Authentication authentication() {
        Authentication authentication = contexts.getContext().getAuthentication();
        return trust.isAuthenticated(authentication) ? authentication : null;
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
