package dev.ratelimit.spring.web;

import dev.ratelimit.Decision;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;
import org.springframework.web.cors.CorsUtils;

/**
 * The filter ahead of Spring Security. It sets request ids, applies the policies that guard authentication, and watches
 * for denials. Being the outer one, it also sees a request's final status, and so makes the refunds.
 */
public final class BeforeAuthenticationFilter implements Filter {

    private final Gate gate;

    public BeforeAuthenticationFilter(Gate gate) {
        this.gate = gate;
    }

    @Override
    public void doFilter(ServletRequest servletRequest, ServletResponse servletResponse, FilterChain chain)
            throws IOException, ServletException {
        HttpServletRequest request = (HttpServletRequest) servletRequest;
        HttpServletResponse response = (HttpServletResponse) servletResponse;
        if (request.getDispatcherType() != DispatcherType.REQUEST) {
            restoreHeaders(request, response);
            chain.doFilter(request, response);
            return;
        }
        Rulebook rulebook = gate.rulebook();
        List<Match> matches = rulebook.beforeAuthentication.match(request, true);
        boolean preflight = CorsUtils.isPreFlightRequest(request);
        if (!matches.isEmpty()) {
            request = FormRequest.where(matches, request);
            Exchange exchange = Exchange.start(request, rulebook);
            identify(exchange, matches, request, response);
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
            Exchange exchange = Exchange.find(request);
            if (exchange != null && exchange.rulebook.hasRefunds) {
                if (request.isAsyncStarted()) {
                    request.getAsyncContext().addListener(new Settlement(exchange, response));
                } else {
                    // A client that hangs up on a good answer makes the handler throw, and has earned no refund.
                    gate.settle(exchange, threw && !response.isCommitted() ? 500 : response.getStatus());
                }
            }
        }
    }

    private static List<WebLimit> guards(WebPolicy policy) {
        return policy.stage() == WebPolicy.Stage.BEFORE_AUTHENTICATION ? policy.limits() : List.of();
    }

    /** The client's own id is never echoed: it need not be unique, or harmless. */
    private static void identify(
            Exchange exchange, List<Match> matches, HttpServletRequest request, HttpServletResponse response) {
        if (matches.stream().anyMatch(match -> match.policy().requestId())) {
            String id = response.getHeader(Gate.REQUEST_ID);
            if (id == null) {
                ThreadLocalRandom random = ThreadLocalRandom.current();
                id = new UUID((random.nextLong() & ~0xF000L) | 0x4000L, (random.nextLong() >>> 2) | Long.MIN_VALUE)
                        .toString();
                response.setHeader(Gate.REQUEST_ID, id);
            }
            exchange.headers.addAll(List.of(Gate.REQUEST_ID, id));
            Cors.expose(List.of(Gate.REQUEST_ID), request, response);
        }
    }

    private static void restoreHeaders(HttpServletRequest request, HttpServletResponse response) {
        Exchange exchange = Exchange.find(request);
        if (exchange != null) {
            for (int i = 0; i < exchange.headers.size(); i += 2) {
                response.setHeader(exchange.headers.get(i), exchange.headers.get(i + 1));
            }
            Cors.expose(Cors.names(exchange.headers), request, response);
        }
    }

    private final class Settlement implements AsyncListener {

        private final Exchange exchange;
        private final HttpServletResponse response;

        Settlement(Exchange exchange, HttpServletResponse response) {
            this.exchange = exchange;
            this.response = response;
        }

        @Override
        public void onComplete(AsyncEvent event) {
            gate.settle(exchange, response.getStatus());
        }

        @Override
        public void onStartAsync(AsyncEvent event) {
            event.getAsyncContext().addListener(this);
        }

        @Override
        public void onTimeout(AsyncEvent event) {}

        @Override
        public void onError(AsyncEvent event) {}
    }
}
