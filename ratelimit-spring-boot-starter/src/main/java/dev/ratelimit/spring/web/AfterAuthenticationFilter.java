package dev.ratelimit.spring.web;

import dev.ratelimit.Decision;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.List;
import org.springframework.web.cors.CorsUtils;

/**
 * The last filter, which knows the caller however the application signed it in. It gathers every remaining policy
 * into one decision. A forward adds only the annotations of its target.
 */
public final class AfterAuthenticationFilter implements Filter {

    private final Gate gate;

    public AfterAuthenticationFilter(Gate gate) {
        this.gate = gate;
    }

    @Override
    public void doFilter(ServletRequest servletRequest, ServletResponse servletResponse, FilterChain chain)
            throws IOException, ServletException {
        HttpServletRequest request = (HttpServletRequest) servletRequest;
        HttpServletResponse response = (HttpServletResponse) servletResponse;
        Exchange exchange = Exchange.find(request);
        Rulebook rulebook = exchange == null ? gate.rulebook() : exchange.rulebook;
        // Had a filter ahead of this one forwarded the request, its paths would not have been looked at yet.
        boolean first = exchange == null || exchange.authenticated == null;
        List<Match> matches = rulebook.afterAuthentication.match(request, first);
        if (exchange == null && matches.isEmpty()) {
            chain.doFilter(request, response);
            return;
        }
        exchange = exchange == null ? Exchange.start(request, rulebook) : exchange;
        request = FormRequest.where(matches, request);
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
