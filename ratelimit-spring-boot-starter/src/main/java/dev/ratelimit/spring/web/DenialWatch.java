package dev.ratelimit.spring.web;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.Decision;
import dev.ratelimit.spring.StaleCredentials;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.security.Principal;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Watches for the two answers that authentication gives before the last filter is reached. A 401 may count as a failed
 * authentication, and a signed-in caller's 403 spends like any other request. Either becomes a 429 if it is over the
 * limit. Entry points use both {@code setStatus} and {@code sendError}.
 */
final class DenialWatch extends MutedResponse {

    private final Gate gate;
    private final Rulebook rulebook;
    private final List<Match> matches;
    private final HttpServletRequest request;
    private final HttpServletResponse response;
    private boolean judged;
    private boolean refused;

    DenialWatch(
            Gate gate,
            Rulebook rulebook,
            List<Match> matches,
            HttpServletRequest request,
            HttpServletResponse response) {
        super(response);
        this.gate = gate;
        this.rulebook = rulebook;
        this.matches = matches;
        this.request = request;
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
        if ((status != SC_UNAUTHORIZED && status != SC_FORBIDDEN) || judged || isCommitted()) {
            return;
        }
        judged = true;
        Exchange found = Exchange.find(request);
        Exchange exchange = found == null ? Exchange.start(request, rulebook) : found;
        Principal principal = gate.security().principal(requireNonNullElse(exchange.authenticated, request));
        Decision decision = null;
        if (status == SC_UNAUTHORIZED && principal == null && !StaleCredentials.isMarked(request)) {
            decision = gate.decide(exchange, matches, DenialWatch::failures, request, response);
        } else if (status == SC_FORBIDDEN && principal != null && exchange.authenticated == null) {
            HttpServletRequest signedIn = withPrincipal(principal);
            decision = gate.decide(
                    exchange, rulebook.afterAuthentication.match(signedIn), WebPolicy::limits, signedIn, response);
        }
        if (decision != null && !decision.admitted()) {
            refused = true;
            forgetTheDenial();
            gate.refuse(exchange, decision, request, response);
        }
    }

    /** Only a reset frees the body for another writer, and removes a header on every container. */
    private void forgetTheDenial() {
        Map<String, List<String>> headers = new LinkedHashMap<>();
        response.getHeaderNames().forEach(name -> headers.put(name, List.copyOf(response.getHeaders(name))));
        response.reset();
        headers.forEach((name, values) -> {
            setHeader(name, values.get(0));
            values.stream().skip(1).forEach(value -> addHeader(name, value));
        });
    }

    private static List<WebLimit> failures(WebPolicy policy) {
        WebLimit limit = policy.failedAuthentications();
        return limit == null ? List.of() : List.of(limit);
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
                return gate.security().hasAuthority(request, role.startsWith("ROLE_") ? role : "ROLE_" + role);
            }
        };
    }
}
