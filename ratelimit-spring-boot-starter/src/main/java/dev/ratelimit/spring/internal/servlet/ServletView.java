package dev.ratelimit.spring.internal.servlet;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.Caller;
import dev.ratelimit.spring.CallerResolver;
import dev.ratelimit.spring.CostResolver;
import dev.ratelimit.spring.Exemption;
import dev.ratelimit.spring.KeyResolver;
import dev.ratelimit.spring.internal.container.FormLimits;
import dev.ratelimit.spring.internal.container.ServletConnection;
import dev.ratelimit.spring.internal.http.Connection;
import dev.ratelimit.spring.internal.http.HttpRules;
import dev.ratelimit.spring.internal.http.RequestPath;
import dev.ratelimit.spring.internal.http.RequestView;
import dev.ratelimit.spring.internal.policy.UserCode;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.MappingMatch;
import java.security.Principal;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.web.servlet.HandlerExecutionChain;
import org.springframework.web.servlet.HandlerMapping;
import org.springframework.web.util.ServletRequestPathUtils;

/** A servlet request's facts, each worked out when it is asked for. */
final class ServletView implements RequestView {

    private final ServletLimiter limiter;
    private final HttpRules rules;
    private final HttpServletRequest request;
    private @Nullable RequestPath path;
    private @Nullable ReplayableRequest body;
    private @Nullable String dispatcher;
    private boolean dispatcherKnown;

    ServletView(ServletLimiter limiter, HttpRules rules, HttpServletRequest request) {
        this.limiter = limiter;
        this.rules = rules;
        this.request = request;
    }

    /** The request to pass on, which still has its body if that was read here. */
    HttpServletRequest request() {
        return body != null && body.wasRead() ? body : request;
    }

    @Override
    public String method() {
        return request.getMethod();
    }

    @Override
    public RequestPath path() {
        if (path == null) {
            path = readPath();
        }
        return path;
    }

    @Override
    public @Nullable String dispatcher() {
        if (!dispatcherKnown) {
            dispatcher = limiter.stack.dispatcherOf(request);
            dispatcherKnown = true;
        }
        return dispatcher;
    }

    @Override
    public @Nullable String query() {
        return request.getQueryString();
    }

    @Override
    public @Nullable String header(String name) {
        return request.getHeader(name);
    }

    @Override
    public List<String> headers(String name) {
        List<String> lines = Collections.list(request.getHeaders(name));
        // A filter's wrapper often overrides only the method for one line.
        String first = request.getHeader(name);
        return first == null ? List.of() : lines.contains(first) ? lines : List.of(first);
    }

    @Override
    public Collection<String> headerNames() {
        return Collections.list(request.getHeaderNames());
    }

    @Override
    public boolean hasBody() {
        long length = request.getContentLengthLong();
        return length > 0 || (length < 0 && request.getHeader("Transfer-Encoding") != null);
    }

    @Override
    public Connection connection() {
        return new ServletConnection(request);
    }

    @Override
    public @Nullable ChosenHandler handler() {
        ScratchRequest scratch = new ScratchRequest(request());
        HandlerExecutionChain chain = limiter.stack.handlerOf(scratch);
        return chain == null
                ? null
                : new ChosenHandler(chain.getHandler(), (String)
                        scratch.getAttribute(HandlerMapping.BEST_MATCHING_PATTERN_ATTRIBUTE));
    }

    @Override
    public List<String> bodyValues(String name) {
        return body().values(name);
    }

    @Override
    public @Nullable Principal principal() {
        return limiter.stack.security().principal(request);
    }

    @Override
    public boolean hasAuthority(String authority) {
        return limiter.stack.security().hasAuthority(request, authority);
    }

    @Override
    public @Nullable Object claim(String name) {
        return limiter.stack.security().claim(request, name);
    }

    @Override
    public @Nullable Caller resolvedCaller() {
        for (CallerResolver resolver : limiter.callerResolvers()) {
            Caller caller = ask(resolver, resolver::resolve);
            if (caller != null) {
                return caller;
            }
        }
        return null;
    }

    @Override
    public @Nullable String resolvedKey(String bean) {
        KeyResolver resolver = rules.bean(bean, KeyResolver.class);
        return ask(resolver, resolver::resolve);
    }

    @Override
    public @Nullable Long resolvedCost(String bean) {
        CostResolver resolver = rules.bean(bean, CostResolver.class);
        return ask(resolver, resolver::resolve);
    }

    @Override
    public boolean isExempt(String bean) {
        Exemption exemption = rules.bean(bean, Exemption.class);
        return Boolean.TRUE.equals(ask(exemption, exemption::exempts));
    }

    /** The application's bean may read the body, and the handler still can. */
    private <T> @Nullable T ask(Object bean, Function<HttpServletRequest, @Nullable T> question) {
        return ReplayableRequest.mayHaveBody(request)
                ? body().lend(lent -> UserCode.call(bean, same -> question.apply(lent)))
                : UserCode.call(bean, same -> question.apply(request));
    }

    private ReplayableRequest body() {
        if (body == null) {
            body = new ReplayableRequest(
                    request,
                    limiter.maxBodyBytes,
                    () -> FormLimits.of(request, limiter.environment, limiter.maxBodyBytes));
        }
        return body;
    }

    private RequestPath readPath() {
        String uri = request.getRequestURI();
        String context = request.getContextPath();
        try {
            if (uri.startsWith(context)) {
                String inContext = uri.substring(context.length());
                // A request for the servlet's prefix itself has no path info.
                boolean prefixed = !request.getServletPath().isEmpty()
                        && dispatcher() != null
                        && (request.getPathInfo() != null
                                || request.getHttpServletMapping().getMappingMatch() == MappingMatch.PATH);
                return prefixed
                        ? RequestPath.of(
                                inContext,
                                ServletRequestPathUtils.parseAndCache(new ScratchRequest(request))
                                        .pathWithinApplication()
                                        .value())
                        : RequestPath.of(inContext);
            }
        } catch (IllegalArgumentException unreadable) {
            return asTheContainerReadsIt();
        }
        return asTheContainerReadsIt();
    }

    /** Spring MVC fails on such a request, but another servlet may not. */
    private RequestPath asTheContainerReadsIt() {
        return RequestPath.of(
                (request.getServletPath() + requireNonNullElse(request.getPathInfo(), "")).replace("%", "%25"));
    }
}
