package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.spring.internal.http.RequestState;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/** Settles a request when it has ended, however it ends. */
record SettlementListener(RequestState state, HttpServletResponse response) implements AsyncListener {

    void whenComplete(HttpServletRequest request, boolean threw) {
        if (request.isAsyncStarted()) {
            request.getAsyncContext().addListener(this);
        } else {
            // A client that hangs up on a good answer makes the handler throw, and has earned no refund.
            settle(threw && !response.isCommitted() ? 500 : response.getStatus());
        }
    }

    @Override
    public void onComplete(AsyncEvent event) {
        settle(response.getStatus());
    }

    @Override
    public void onStartAsync(AsyncEvent event) {
        event.getAsyncContext().addListener(this);
    }

    @Override
    public void onTimeout(AsyncEvent event) {}

    /** If the client has gone before the first dispatch returns, Tomcat never calls {@link #onComplete}. */
    @Override
    public void onError(AsyncEvent event) {
        if (event.getThrowable() instanceof IOException) {
            settle(response.isCommitted() ? response.getStatus() : RequestState.NO_STATUS);
        }
    }

    /** Waits, so that the next request on this connection finds the refund made and the slot free. */
    void settle(int status) {
        state.settle(status, response::getHeader).join();
    }
}
