package dev.ratelimit.spring.web;

import dev.ratelimit.RateLimiter;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;

/** Makes one request's refunds, by its final status. */
record Settlement(RateLimiter limiter, Exchange exchange, HttpServletResponse response) implements AsyncListener {

    void whenComplete(HttpServletRequest request, boolean threw) {
        if (request.isAsyncStarted()) {
            request.getAsyncContext().addListener(this);
        } else {
            // A client that hangs up on a good answer makes the handler throw, and has earned no refund.
            refund(threw && !response.isCommitted() ? 500 : response.getStatus());
        }
    }

    @Override
    public void onComplete(AsyncEvent event) {
        refund(response.getStatus());
    }

    @Override
    public void onStartAsync(AsyncEvent event) {
        event.getAsyncContext().addListener(this);
    }

    @Override
    public void onTimeout(AsyncEvent event) {}

    @Override
    public void onError(AsyncEvent event) {}

    private void refund(int status) {
        limiter.refund(exchange.lines.stream()
                .filter(line -> line.limit().refundOn().covers(status, exchange.signedIn()))
                .map(Line::usage)
                .toList());
    }
}
