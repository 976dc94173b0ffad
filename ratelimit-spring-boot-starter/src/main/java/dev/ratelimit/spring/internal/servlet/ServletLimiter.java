package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.spring.CallerResolver;
import dev.ratelimit.spring.Costs;
import dev.ratelimit.spring.RateLimits;
import dev.ratelimit.spring.internal.http.CurrentRules;
import dev.ratelimit.spring.internal.http.HttpLimiter;
import dev.ratelimit.spring.internal.http.HttpRules;
import dev.ratelimit.spring.internal.http.Match;
import dev.ratelimit.spring.internal.http.RefusalResponse;
import dev.ratelimit.spring.internal.http.RequestState;
import dev.ratelimit.spring.internal.http.RouteFinder;
import dev.ratelimit.spring.internal.policy.ClaimList;
import dev.ratelimit.spring.internal.policy.CurrentRoute;
import dev.ratelimit.spring.internal.policy.InvalidRequestException;
import dev.ratelimit.spring.internal.policy.PolicyRule;
import dev.ratelimit.spring.internal.policy.Subject;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.core.env.Environment;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.filter.ServerHttpObservationFilter;

/** Takes a servlet request through the steps of the {@link HttpLimiter}, on the request's own thread. */
public final class ServletLimiter implements RateLimits {

    final MvcStack stack;
    final HttpLimiter http;
    final Environment environment;
    final long maxBodyBytes;
    final RefusalSender refusals;

    private final RateLimiter limiter;
    private final CurrentRules rules;

    /** Looked up late, since a resolver may itself use the limiter's beans. */
    private final SingletonSupplier<List<CallerResolver>> callerResolvers;

    public ServletLimiter(
            RateLimiter limiter,
            HttpLimiter http,
            CurrentRules rules,
            MvcStack stack,
            ApplicationContext context,
            long maxBodyBytes) {
        this.limiter = limiter;
        this.http = http;
        this.rules = rules;
        this.stack = stack;
        this.environment = context.getEnvironment();
        this.maxBodyBytes = maxBodyBytes;
        this.refusals = new RefusalSender(stack, context, rules);
        this.callerResolvers = SingletonSupplier.of(() ->
                context.getBeanProvider(CallerResolver.class).orderedStream().toList());
    }

    /** What has been decided about a request; null if no policy has met it. */
    public static @Nullable RequestState stateOf(ServletRequest request) {
        return (RequestState) request.getAttribute(RequestState.ATTRIBUTE);
    }

    @Override
    public Decision usage(String policy, HttpServletRequest request) {
        HttpRules current = rules.get();
        return limiter.tryAcquire(http.queries.reading(current, policy, view(current, request)));
    }

    @Override
    public Costs costs(HttpServletRequest request) {
        return stateFor(request, rules.get()).costs();
    }

    /** The request as a policy sees it, for a limited method that the request has called; null if it is exempt. */
    public @Nullable Subject subject(PolicyRule policy, HttpServletRequest request) {
        HttpRules current = rules.get();
        ServletView view = view(current, request);
        return http.queries.exempts(current, policy, view)
                ? null
                : http.queries.subjectOfCall(current, policy, view, stateOf(request));
    }

    HttpRules rules() {
        return rules.get();
    }

    ServletView view(HttpRules current, HttpServletRequest request) {
        return new ServletView(this, current, request);
    }

    List<CallerResolver> callerResolvers() {
        return callerResolvers.obtain();
    }

    static RequestState stateFor(ServletRequest request, HttpRules rules) {
        RequestState state = stateOf(request);
        if (state == null) {
            state = new RequestState(rules);
            request.setAttribute(RequestState.ATTRIBUTE, state);
        }
        return state;
    }

    /** Decides on the limits that the request has not met yet, and sets the headers. Returns null if it may go on. */
    @Nullable
    RefusalResponse decide(
            RequestState state,
            HttpLimiter.Phase phase,
            List<Match> matches,
            ServletView view,
            HttpServletResponse response)
            throws IOException {
        RouteFinder route = new RouteFinder(state.rules(), view, matches, view::handler);
        CurrentRoute.Finder outer = CurrentRoute.set(route);
        try {
            ClaimList claims = http.claims(state, phase, matches, view);
            if (claims.claims().isEmpty()) {
                return null;
            }
            Decision decision = claims.acquire(limiter);
            ResponseHeaders.clear(state, response);
            RefusalResponse refusal = HttpLimiter.record(state, phase, claims, decision);

            if (refusal == null) {
                return null;
            }
            state.awaitOffence(refusal.status());
            return observed(refusal, view, route);
        } catch (InvalidRequestException e) {
            return observed(RefusalResponse.of(e), view, route);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("Interrupted while the request waited for its turn");
        } finally {
            CurrentRoute.set(outer);
            ResponseHeaders.write(state, view.request(), response);
        }
    }

    /** Gives {@code http.server.requests} the route, which Spring MVC will not come to do. */
    static RefusalResponse observed(RefusalResponse refusal, ServletView view, RouteFinder route) {
        ServerHttpObservationFilter.findObservationContext(view.request())
                .filter(observation -> observation.getPathPattern() == null)
                .ifPresent(
                        observation -> observation.setPathPattern(route.find().template()));
        return refusal;
    }

    /** The same, and writes any refusal. */
    boolean admits(
            RequestState state,
            HttpLimiter.Phase phase,
            List<Match> matches,
            ServletView view,
            HttpServletResponse response)
            throws IOException {
        RefusalResponse refusal = decide(state, phase, matches, view, response);
        if (refusal != null) {
            refusals.write(refusal, view.request(), response);
        }
        return refusal == null;
    }
}
