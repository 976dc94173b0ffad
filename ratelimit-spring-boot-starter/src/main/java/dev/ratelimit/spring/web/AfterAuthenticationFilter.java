package dev.ratelimit.spring.web;

import dev.ratelimit.Decision;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.List;
import org.springframework.web.cors.CorsUtils;

/**
 * The last filter, which knows the caller however the application signed it in. It gathers every remaining policy
 * into one decision. A forward adds its target's limits, but for those that the request has met already.
 */
public final class AfterAuthenticationFilter extends HttpFilter {

    private static final long serialVersionUID = 1L;

    private final transient Gate gate;

    public AfterAuthenticationFilter(Gate gate) {
        this.gate = gate;
    }

    @Override
    protected void doFilter(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        Exchange exchange = Exchange.find(request);
        Rulebook rulebook = exchange == null ? gate.rulebook() : exchange.rulebook;
        List<Match> matches = rulebook.afterAuthentication.match(request);
        if (exchange == null && matches.isEmpty()) {
            chain.doFilter(request, response);
            return;
        }
        exchange = exchange == null ? Exchange.start(request, rulebook) : exchange;
        request = FormRequest.where(matches, request, response);
        if (request == null) {
            return;
        }
        exchange.authenticated = request;
        Decision decision = matches.isEmpty() || CorsUtils.isPreFlightRequest(request)
                ? null
                : gate.decide(exchange, matches, WebPolicy::limits, request, response);
        if (decision == null || decision.admitted()) {
            chain.doFilter(request, Cors.keepingExposed(request, response));
        } else {
            gate.refuse(exchange, decision, request, response);
        }
    }
}
