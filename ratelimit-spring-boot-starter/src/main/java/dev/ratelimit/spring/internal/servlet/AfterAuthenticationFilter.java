package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.spring.internal.http.HttpLimiter;
import dev.ratelimit.spring.internal.http.HttpRules;
import dev.ratelimit.spring.internal.http.Match;
import dev.ratelimit.spring.internal.http.Preflights;
import dev.ratelimit.spring.internal.http.RequestState;
import dev.ratelimit.spring.internal.policy.Stage;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.FilterChain;
import jakarta.servlet.RequestDispatcher;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.springframework.web.util.WebUtils;

/**
 * The last filter, which knows the caller however the application signed it in. It gathers every remaining policy
 * into one decision. A forward adds its target's limits, but for those that the request has met already.
 */
public final class AfterAuthenticationFilter extends HttpFilter {

    private static final long serialVersionUID = 1L;

    private static final String SIGN_IN_FAILURE = "SPRING_SECURITY_LAST_EXCEPTION";

    /** With one of these, a forward is Boot's to its error page in a WAR, or Spring Security's to a failure page. */
    private static final List<String> FRAMEWORK_FORWARD =
            List.of(RequestDispatcher.ERROR_STATUS_CODE, SIGN_IN_FAILURE, "SPRING_SECURITY_403_EXCEPTION");

    private final transient ServletLimiter limiter;

    public AfterAuthenticationFilter(ServletLimiter limiter) {
        this.limiter = limiter;
    }

    @Override
    protected void doFilter(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        boolean forwarded = request.getDispatcherType() == DispatcherType.FORWARD;
        RequestState state = ServletLimiter.stateOf(request);
        if (forwarded && state != null && request.getAttribute(SIGN_IN_FAILURE) != null) {
            // A failure page may answer 200, and an AuthenticationManager may publish no events.
            state.signIn().recordFailure(null);
        } else if (forwarded && state != null) {
            state.signIn().recordForward();
        }
        if (forwarded && FRAMEWORK_FORWARD.stream().anyMatch(name -> request.getAttribute(name) != null)) {
            chain.doFilter(request, response);
            return;
        }
        HttpRules rules = state == null ? limiter.rules() : state.rules();
        ServletView view = limiter.view(rules, request);
        List<Match> matches = rules.match(Stage.AFTER_AUTHENTICATION, view);
        if (state == null && matches.isEmpty() && !forwarded) {
            chain.doFilter(request, response);
            return;
        }
        state = state != null ? state : ServletLimiter.stateFor(request, rules);
        boolean preflight = Preflights.isFree(view);
        // The first filter has not seen a forward's target, and has let a preflight pass.
        List<Match> guards = preflight || forwarded ? rules.match(Stage.BEFORE_AUTHENTICATION, view) : List.of();
        if (forwarded) {
            guards = state.withoutRepeats(guards, view);
            matches = state.withoutRepeats(matches, view);
        }
        boolean counted = state.hasReachedHandler() && state.charges().observesResponseBody();
        state.reachHandler(view);
        if (preflight && view.dispatcher() != null) {
            // Spring MVC answers it from the CORS rules. Another servlet might do its usual work.
            Optional.ofNullable(WebUtils.getNativeRequest(request, StrippedRequest.class))
                    .ifPresent(StrippedRequest::dispatch);
            chain.doFilter(request, response);
            return;
        }
        if ((!guards.isEmpty()
                        && !limiter.admits(state, HttpLimiter.Phase.BEFORE_AUTHENTICATION, guards, view, response))
                || (!matches.isEmpty()
                        && !limiter.admits(state, HttpLimiter.Phase.AFTER_AUTHENTICATION, matches, view, response))) {
            return;
        }
        HttpServletResponse exposed = Cors.keepingExposed(
                request, state.holdsReservations() ? new SettlingResponse(response, state) : response);
        chain.doFilter(
                state.charges().readsResponseBody() ? new UncompressedRequest(view.request()) : view.request(),
                state.charges().observesResponseBody() && !counted
                        ? new CountingResponse(exposed, state.charges())
                        : exposed);
    }
}
