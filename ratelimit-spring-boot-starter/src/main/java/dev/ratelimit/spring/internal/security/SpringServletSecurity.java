package dev.ratelimit.spring.internal.security;

import dev.ratelimit.spring.internal.servlet.ServletSecurity;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import java.security.Principal;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.security.core.Authentication;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.authentication.www.BasicAuthenticationFilter;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.filter.CorsFilter;
import org.springframework.web.util.ServletRequestPathUtils;

/** Spring Security's answers, for servlets. */
public final class SpringServletSecurity implements ServletSecurity, SpringSecuritySetup {

    private final SingletonSupplier<List<SecurityFilterChain>> chains;
    private final SingletonSupplier<ServletSecurityUrls> urls;
    private final SpringPrincipals principals;

    public SpringServletSecurity(ListableBeanFactory beans) {
        chains = SingletonSupplier.of(() ->
                beans.getBeanProvider(SecurityFilterChain.class).orderedStream().toList());
        urls = SingletonSupplier.of(() -> new ServletSecurityUrls(chains.obtain()));
        principals = new SpringPrincipals(beans);
    }

    @Override
    public @Nullable Principal principal(HttpServletRequest request) {
        Principal principal = request.getUserPrincipal();
        return principal != null ? principal : principals.current();
    }

    @Override
    public boolean hasAuthority(HttpServletRequest request, String authority) {
        Authentication authentication = principals.current();
        return authentication == null
                ? request.isUserInRole(authority)
                : Authentications.hasAuthority(authentication, authority);
    }

    @Override
    public @Nullable Object claim(HttpServletRequest request, String name) {
        Authentication authentication = principals.current();
        return authentication == null ? null : Authentications.claim(authentication, name);
    }

    @Override
    public boolean guardsRequests() {
        return !chains.obtain().isEmpty();
    }

    @Override
    public boolean checksBasic() {
        return chains.obtain().stream()
                .flatMap(chain -> chain.getFilters().stream())
                .anyMatch(filter -> filter instanceof BasicAuthenticationFilter
                        || filter.getClass().getSimpleName().equals("OAuth2ClientAuthenticationFilter"));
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

    @Override
    public boolean answersItself(String method, String path) {
        return urls.obtain().include(ServletSecurityUrls.request(method, path));
    }

    @Override
    public boolean answersItself(HttpServletRequest request) {
        return urls.obtain().include(request);
    }
}
