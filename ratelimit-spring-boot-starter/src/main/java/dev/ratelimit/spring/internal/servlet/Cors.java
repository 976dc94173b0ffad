package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.spring.internal.http.ExposedHeaders;
import jakarta.servlet.Filter;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.http.HttpHeaders;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.cors.CorsConfiguration;
import org.springframework.web.cors.CorsConfigurationSource;
import org.springframework.web.cors.DefaultCorsProcessor;
import org.springframework.web.filter.CorsFilter;
import org.springframework.web.servlet.HandlerExecutionChain;

/** Lets a browser read a refusal wherever the application's own CORS rules would let it read a success. */
final class Cors {

    private static final Log LOG = LogFactory.getLog(Cors.class);
    private static final String EXPOSE = ExposedHeaders.NAME;

    private final MvcStack stack;

    /** The application's CORS filters outside of Spring Security. */
    private final SingletonSupplier<List<Filter>> filters;

    Cors(MvcStack stack, ListableBeanFactory beans) {
        this.stack = stack;
        this.filters = SingletonSupplier.of(() -> Stream.<Filter>concat(
                        beans.getBeanProvider(CorsFilter.class).orderedStream(),
                        beans.getBeanProvider(FilterRegistrationBean.class)
                                .orderedStream()
                                .map(registration -> (Filter) registration.getFilter())
                                .filter(CorsFilter.class::isInstance))
                .toList());
    }

    static boolean hasOrigin(HttpServletRequest request) {
        return request.getHeader(HttpHeaders.ORIGIN) != null;
    }

    /** The application's CORS handling may set the exposed headers later on, which would drop ours. */
    static HttpServletResponse keepingExposed(HttpServletRequest request, HttpServletResponse response) {
        if (!hasOrigin(request)) {
            return response;
        }
        return new HttpServletResponseWrapper(response) {
            @Override
            public void setHeader(String name, @Nullable String value) {
                super.setHeader(
                        name,
                        value != null && EXPOSE.equalsIgnoreCase(name)
                                ? ExposedHeaders.merge(getHeaders(EXPOSE), value)
                                : value);
            }

            @Override
            public void addHeader(String name, @Nullable String value) {
                if (value != null && EXPOSE.equalsIgnoreCase(name)) {
                    setHeader(name, value);
                } else {
                    super.addHeader(name, value);
                }
            }
        };
    }

    /** Runs the CORS rules that the refused request will not reach: the filters', and then Spring MVC's. */
    void allowReading(HttpServletRequest request, HttpServletResponse response) {
        if (!hasOrigin(request) || isAllowed(response)) {
            return;
        }
        HttpServletRequest scratch = new ScratchRequest(request);
        HttpServletResponse headersOnly = new MutedResponse(keepingExposed(request, response));
        try {
            for (Filter filter : Stream.concat(
                            stack.security().corsFilters(scratch).stream(), filters.obtain().stream())
                    .toList()) {
                AtomicBoolean passed = new AtomicBoolean();
                filter.doFilter(scratch, headersOnly, (sameRequest, sameResponse) -> passed.set(true));
                if (!passed.get() || isAllowed(response)) {
                    return;
                }
            }
            CorsConfiguration rules = rulesOf(stack.handlerOf(new ScratchRequest(request)), scratch);
            if (rules != null) {
                new DefaultCorsProcessor().processRequest(rules, scratch, headersOnly);
            }
        } catch (IOException | ServletException | RuntimeException e) {
            LOG.debug("The CORS rules failed, so the refusal goes without their headers: "
                    + e.getClass().getName());
        }
    }

    private static @Nullable CorsConfiguration rulesOf(
            @Nullable HandlerExecutionChain chain, HttpServletRequest request) {
        return chain == null
                ? null
                : chain.getInterceptorList().stream()
                        .filter(CorsConfigurationSource.class::isInstance)
                        .findFirst()
                        .map(source -> ((CorsConfigurationSource) source).getCorsConfiguration(request))
                        .orElse(null);
    }

    private static boolean isAllowed(HttpServletResponse response) {
        return response.containsHeader(HttpHeaders.ACCESS_CONTROL_ALLOW_ORIGIN);
    }
}
