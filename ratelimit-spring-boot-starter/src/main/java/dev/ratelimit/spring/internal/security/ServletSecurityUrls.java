package dev.ratelimit.spring.internal.security;

import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.util.matcher.RequestMatcher;
import org.springframework.util.ReflectionUtils;

/**
 * The URLs that Spring Security's filters answer themselves: logins, the logout, and an authorization server's
 * endpoints. It offers no way to list them, so the filters' matchers are read from their fields and tried.
 */
final class ServletSecurityUrls {

    /** Their matchers choose requests that they check and then pass on. */
    private static final Pattern PASSING = Pattern.compile(
            "CsrfFilter|HttpsRedirectFilter|AuthenticationFilter|OAuth2ClientAuthenticationFilter|AbstractPreAuthenticatedProcessingFilter");

    private final Map<SecurityFilterChain, List<RequestMatcher>> matchers = new LinkedHashMap<>();

    ServletSecurityUrls(List<SecurityFilterChain> chains) {
        for (SecurityFilterChain chain : chains) {
            List<RequestMatcher> found = new ArrayList<>();
            for (Filter filter : chain.getFilters()) {
                ReflectionUtils.doWithFields(
                        filter.getClass(),
                        field -> {
                            ReflectionUtils.makeAccessible(field);
                            if (field.get(filter) instanceof RequestMatcher matcher) {
                                found.add(request ->
                                        matches(matcher::matches, request) && !goesOn(filter, matcher, request));
                            }
                        },
                        field -> field.getDeclaringClass().getName().startsWith("org.springframework.security.")
                                && !PASSING.matcher(field.getDeclaringClass().getSimpleName())
                                        .matches()
                                && field.getType() == RequestMatcher.class);
            }
            matchers.put(chain, found);
        }
    }

    /** A request that has only a method and a path. */
    static HttpServletRequest request(String method, String path) {
        Map<String, Object> answers = Map.of(
                "getMethod",
                method,
                "getRequestURI",
                path,
                "getServletPath",
                path,
                "getContextPath",
                "",
                "getDispatcherType",
                DispatcherType.REQUEST);
        return (HttpServletRequest) Proxy.newProxyInstance(
                HttpServletRequest.class.getClassLoader(),
                new Class<?>[] {HttpServletRequest.class},
                (proxy, called, arguments) -> called.isDefault()
                        ? InvocationHandler.invokeDefault(proxy, called, arguments)
                        : answers.get(called.getName()));
    }

    boolean include(HttpServletRequest request) {
        return matchers.entrySet().stream()
                .filter(chain -> matches(chain.getKey()::matches, request))
                .limit(1)
                .flatMap(chain -> chain.getValue().stream())
                .anyMatch(matcher -> matches(matcher::matches, request));
    }

    /** A filter that takes a whole tree of paths authenticates and goes on, such as for tokens or API keys. */
    private static boolean goesOn(Filter filter, RequestMatcher matcher, HttpServletRequest request) {
        String path = request.getRequestURI().substring(request.getContextPath().length());
        // Spring's own filters have endpoints with a variable at the end.
        boolean springs = filter.getClass().getName().startsWith("org.springframework.security.");
        return matches(matcher::matches, request(request.getMethod(), path + "/~"))
                || (!springs
                        && matches(
                                matcher::matches,
                                request(request.getMethod(), path.substring(0, path.lastIndexOf('/') + 1) + "~")));
    }

    private static boolean matches(Predicate<HttpServletRequest> matcher, HttpServletRequest request) {
        try {
            return matcher.test(request);
        } catch (RuntimeException needsMoreThanAPath) {
            return false;
        }
    }
}
