package dev.ratelimit.spring.web;

import static java.util.stream.Collectors.joining;

import jakarta.servlet.Filter;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.io.IOException;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.util.StringUtils;
import org.springframework.web.cors.CorsConfiguration;
import org.springframework.web.cors.CorsConfigurationSource;
import org.springframework.web.cors.DefaultCorsProcessor;
import org.springframework.web.servlet.HandlerExecutionChain;

/** Lets a browser read a refusal wherever the application's own CORS rules would let it read a success. */
public final class Cors {

    private static final Log LOG = LogFactory.getLog(Cors.class);
    private static final String EXPOSE = HttpHeaders.ACCESS_CONTROL_EXPOSE_HEADERS;

    private final Supplier<List<Filter>> filters;
    private final Security security;

    /** The filters are the application's CORS filters outside of Spring Security. */
    public Cors(Supplier<List<Filter>> filters, Security security) {
        this.filters = filters;
        this.security = security;
    }

    static boolean hasOrigin(HttpServletRequest request) {
        return request.getHeader(HttpHeaders.ORIGIN) != null;
    }

    /** Adds to the exposed headers. That grants nothing to an origin which may not read the response. */
    static void expose(String name, HttpServletRequest request, HttpServletResponse response) {
        if (hasOrigin(request)) {
            response.setHeader(EXPOSE, merge(response.getHeaders(EXPOSE), name));
        }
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
                        value != null && EXPOSE.equalsIgnoreCase(name) ? merge(getHeaders(EXPOSE), value) : value);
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
    void allowReading(HttpServletRequest request, HttpServletResponse response, Handlers handlers) {
        if (!hasOrigin(request) || isAllowed(response)) {
            return;
        }
        HttpServletRequest scratch = new ScratchRequest(request);
        HttpServletResponse headersOnly = new MutedResponse(keepingExposed(request, response));
        try {
            for (Filter filter : Stream.concat(security.corsFilters(scratch).stream(), filters.get().stream())
                    .toList()) {
                AtomicBoolean passed = new AtomicBoolean();
                filter.doFilter(scratch, headersOnly, (sameRequest, sameResponse) -> passed.set(true));
                if (!passed.get() || isAllowed(response)) {
                    return;
                }
            }
            CorsConfiguration rules = rulesOf(handlers.find(request), scratch);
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

    private static String merge(Collection<String> present, String more) {
        return Stream.concat(present.stream(), Stream.of(more))
                .flatMap(list -> Arrays.stream(StringUtils.tokenizeToStringArray(list, ",")))
                .distinct()
                .collect(joining(", "));
    }
}
