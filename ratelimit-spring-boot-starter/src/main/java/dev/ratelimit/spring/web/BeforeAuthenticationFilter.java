package dev.ratelimit.spring.web;

import dev.ratelimit.Decision;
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
import org.springframework.web.cors.CorsUtils;

/**
 * The filter ahead of Spring Security. It sets request ids, applies the policies that guard authentication, and watches
 * for denials. Being the outer one, it also sees a request's final status, and so makes the refunds.
 */
public final class BeforeAuthenticationFilter extends HttpFilter {

    private static final long serialVersionUID = 1L;

    private final transient Gate gate;

    public BeforeAuthenticationFilter(Gate gate) {
        this.gate = gate;
    }

    @Override
    protected void doFilter(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        if (request.getDispatcherType() != DispatcherType.REQUEST) {
            ResponseHeaders.restore(request, response);
            chain.doFilter(request, response);
            return;
        }
        Rulebook rulebook = gate.rulebook();
        List<Match> matches = rulebook.beforeAuthentication.match(request);
        boolean preflight = CorsUtils.isPreFlightRequest(request);
        if (!matches.isEmpty()) {
            request = FormRequest.where(matches, request, response);
            if (request == null) {
                return;
            }
            Exchange exchange = Exchange.start(request, rulebook);
            ResponseHeaders.identify(exchange, matches, request, response);
            Decision decision = preflight
                    ? null
                    : gate.decide(exchange, matches, BeforeAuthenticationFilter::guards, request, response);
            if (decision != null && !decision.admitted()) {
                gate.refuse(exchange, decision, request, response);
                return;
            }
            response = Cors.keepingExposed(request, response);
        }
        if (!preflight && (!matches.isEmpty() || gate.security().guardsRequests())) {
            response = new DenialWatch(gate, rulebook, matches, request, response);
        }
        if (matches.isEmpty() && !rulebook.hasRefunds) {
            chain.doFilter(request, response);
        } else {
            follow(request, response, chain);
        }
    }

    private void follow(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        // Authentication reports back through the thread's request, and may read the form from it. Boot exposes the
        // request as it came, and not at all under @EnableWebMvc.
        RequestAttributes outer = RequestContextHolder.getRequestAttributes();
        boolean exposes = outer == null || request instanceof FormRequest;
        ServletRequestAttributes own = exposes ? new ServletRequestAttributes(request, response) : null;
        if (own != null) {
            RequestContextHolder.setRequestAttributes(own);
        }
        boolean threw = true;
        try {
            chain.doFilter(request, response);
            threw = false;
        } finally {
            if (own != null) {
                RequestContextHolder.setRequestAttributes(outer);
                own.requestCompleted();
            }
            gate.settle(request, response, threw);
        }
    }

    private static List<WebLimit> guards(WebPolicy policy) {
        return policy.stage() == WebPolicy.Stage.BEFORE_AUTHENTICATION ? policy.limits() : List.of();
    }
}
