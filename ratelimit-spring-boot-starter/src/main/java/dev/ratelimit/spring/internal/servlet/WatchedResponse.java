package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.spring.StaleCredentials;
import dev.ratelimit.spring.internal.http.HttpLimiter;
import dev.ratelimit.spring.internal.http.Match;
import dev.ratelimit.spring.internal.http.RefusalResponse;
import dev.ratelimit.spring.internal.http.RequestState;
import dev.ratelimit.spring.internal.policy.Stage;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.security.Principal;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Watches for the two answers that authentication gives before the last filter is reached. A 401 may count as a failed
 * authentication, and a signed-in caller's 403 spends like any other request. Either becomes a 429 if it is over the
 * limit. Entry points use both {@code setStatus} and {@code sendError}.
 */
final class WatchedResponse extends MutedResponse {

    private final ServletLimiter limiter;
    private final RequestState state;
    private final List<Match> matches;
    private final ServletView view;
    private final HttpServletRequest request;
    private final HttpServletResponse response;
    private boolean judged;
    private boolean refused;

    WatchedResponse(
            ServletLimiter limiter,
            RequestState state,
            List<Match> matches,
            ServletView view,
            HttpServletResponse response) {
        super(response);
        this.limiter = limiter;
        this.state = state;
        this.matches = matches;
        this.view = view;
        this.request = view.request();
        this.response = response;
    }

    @Override
    boolean muted() {
        return refused;
    }

    @Override
    public void setStatus(int status) {
        try {
            judge(status);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        super.setStatus(status);
    }

    @Override
    public void sendError(int status) throws IOException {
        judge(status);
        super.sendError(status);
    }

    @Override
    public void sendError(int status, @Nullable String message) throws IOException {
        judge(status);
        super.sendError(status, message);
    }

    private void judge(int status) throws IOException {
        judgeDenial(status);
        if (!refused && !isCommitted()) {
            state.awaitOffence(status);
        }
    }

    private void judgeDenial(int status) throws IOException {
        if ((status != SC_UNAUTHORIZED && status != SC_FORBIDDEN) || judged || isCommitted()) {
            return;
        }
        judged = true;
        Principal principal = state.principalAtHandler() != null ? state.principalAtHandler() : view.principal();
        HttpLimiter.Phase phase = state.denied(status, principal != null, StaleCredentials.isMarked(request));
        RefusalResponse refusal = null;
        if (phase != null && phase.isAnonymous()) {
            refusal = limiter.decide(state, phase, matches, view, response);
        } else if (phase != null && principal != null) {
            ServletView signedIn = limiter.view(state.rules(), withPrincipal(principal));
            refusal = limiter.decide(
                    state, phase, state.rules().match(Stage.AFTER_AUTHENTICATION, signedIn), signedIn, response);
        }
        // An invalid request is denied as it is.
        if (refusal != null && refusal.refusal() != null) {
            refused = true;
            ResponseHeaders.startOver(response);
            limiter.refusals.write(refusal, request, response);
        }
    }

    private HttpServletRequest withPrincipal(Principal principal) {
        return new HttpServletRequestWrapper(request) {
            @Override
            public Principal getUserPrincipal() {
                return principal;
            }

            @Override
            public String getRemoteUser() {
                return principal.getName();
            }

            @Override
            public boolean isUserInRole(String role) {
                return view.hasAuthority(role.startsWith("ROLE_") ? role : "ROLE_" + role);
            }
        };
    }
}
