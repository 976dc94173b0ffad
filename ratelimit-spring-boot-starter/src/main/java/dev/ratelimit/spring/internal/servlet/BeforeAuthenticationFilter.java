package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.spring.internal.http.HttpLimiter;
import dev.ratelimit.spring.internal.http.HttpRules;
import dev.ratelimit.spring.internal.http.Match;
import dev.ratelimit.spring.internal.http.Preflights;
import dev.ratelimit.spring.internal.http.RefusalResponse;
import dev.ratelimit.spring.internal.http.RequestState;
import dev.ratelimit.spring.internal.http.RouteFinder;
import dev.ratelimit.spring.internal.policy.CurrentRoute;
import dev.ratelimit.spring.internal.policy.InvalidRequestException;
import dev.ratelimit.spring.internal.policy.RequestRoute;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.List;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;
import org.springframework.web.servlet.HandlerMapping;

/**
 * The filter ahead of Spring Security. It sets request ids, applies the policies that guard authentication, and watches
 * for denials. Being the outer one, it also sees how a request ends, and so settles it.
 */
public final class BeforeAuthenticationFilter extends HttpFilter {

    private static final long serialVersionUID = 1L;

    private final transient ServletLimiter limiter;

    public BeforeAuthenticationFilter(ServletLimiter limiter) {
        this.limiter = limiter;
    }

    @Override
    protected void doFilter(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        if (request.getDispatcherType() != DispatcherType.REQUEST) {
            dispatchAgain(request, response, chain);
            return;
        }
        boolean threw = true;
        // For the decisions of limited methods and of the application's own code.
        CurrentRoute.Finder outer = CurrentRoute.set(() -> RequestRoute.chosen(
                request.getMethod(), request.getAttribute(HandlerMapping.BEST_MATCHING_PATTERN_ATTRIBUTE)));
        try {
            guard(request, response, chain);
            threw = false;
        } catch (ServletException | RuntimeException e) {
            threw = !limiter.refusals.writeUnhandled(e, request, response);
            if (threw) {
                throw e;
            }
        } finally {
            CurrentRoute.set(outer);
            settleWhenComplete(request, response, threw);
        }
    }

    private static void dispatchAgain(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        RequestState state = ServletLimiter.stateOf(request);
        if (state != null && request.getDispatcherType() != DispatcherType.ASYNC) {
            // Headers may be dropped on the way to an error page.
            ResponseHeaders.write(state, request, response);
        }
        boolean threw = true;
        try {
            chain.doFilter(request, response);
            threw = false;
        } finally {
            if (state == null && request.getDispatcherType() != DispatcherType.FORWARD) {
                // This dispatch may have forwarded to the request's first limit, so that nobody else waits for its end.
                settleWhenComplete(request, response, threw);
            } else if (state != null
                    && threw
                    && (response.isCommitted() || request.getDispatcherType() == DispatcherType.ASYNC)) {
                // The container is about to change the status to 500, even if the client has had another.
                new SettlementListener(state, response).settle(response.isCommitted() ? response.getStatus() : 500);
            }
        }
    }

    private static void settleWhenComplete(HttpServletRequest request, HttpServletResponse response, boolean threw) {
        RequestState state = ServletLimiter.stateOf(request);
        if (state != null && (state.needsSettlement() || request.isAsyncStarted())) {
            new SettlementListener(state, response).whenComplete(request, threw);
        }
    }

    private void guard(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        HttpRules rules = limiter.rules();
        ServletView view = limiter.view(rules, request);
        List<Match> matches = limiter.http.firstMatches(rules, view);
        if (matches.isEmpty()
                && !rules.hasBanRules()
                && !limiter.stack.security().guardsRequests()) {
            chain.doFilter(request, response);
            return;
        }
        RequestState state = ServletLimiter.stateFor(request, rules);
        state.identify(matches, response::getHeader);
        ResponseHeaders.write(state, request, response);
        if (Preflights.isFree(view)) {
            chain.doFilter(Preflights.mustBeStripped(rules, view) ? new StrippedRequest(request) : request, response);
            return;
        }
        if ((rules.guardsBasicOf(view) && !limiter.admits(state, HttpLimiter.Phase.BASIC, matches, view, response))
                || (!matches.isEmpty()
                        && !limiter.admits(state, HttpLimiter.Phase.BEFORE_AUTHENTICATION, matches, view, response))) {
            return;
        }
        try {
            HttpLimiter.readFieldsForDenials(matches, view);
        } catch (InvalidRequestException e) {
            RouteFinder route = new RouteFinder(rules, view, matches, view::handler);
            limiter.refusals.write(ServletLimiter.observed(RefusalResponse.of(e), view, route), request, response);
            return;
        }
        HttpServletResponse watched = new WatchedResponse(
                limiter, state, matches, view, matches.isEmpty() ? response : Cors.keepingExposed(request, response));
        passOn(view.request(), watched, chain, !view.request().equals(request));
        if (!request.isAsyncStarted()
                && state.wasServedByFilter(
                        response.getStatus(), () -> limiter.stack.security().answersItself(request))) {
            limiter.http.reportUnseen(state, view);
        }
    }

    /**
     * Authentication reports back through the thread's request, and may read the body from it. Boot exposes the request
     * as it came, and not at all under {@code @EnableWebMvc}.
     */
    private static void passOn(
            HttpServletRequest request, HttpServletResponse response, FilterChain chain, boolean wrapped)
            throws IOException, ServletException {
        RequestAttributes outer = RequestContextHolder.getRequestAttributes();
        if (outer != null && !wrapped) {
            chain.doFilter(request, response);
            return;
        }
        ServletRequestAttributes own = new ServletRequestAttributes(request, response);
        RequestContextHolder.setRequestAttributes(own);
        try {
            chain.doFilter(request, response);
        } finally {
            RequestContextHolder.setRequestAttributes(outer);
            own.requestCompleted();
        }
    }
}
