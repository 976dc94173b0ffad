package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.spring.internal.http.RequestState;
import jakarta.servlet.http.HttpServletResponse;
import java.nio.ByteBuffer;

/**
 * Settles a request just before the end of its response is sent. A client that knows the length has its answer before
 * the filters return, and would send the next request while the slot or the reservation is still taken.
 */
final class SettlingResponse extends ObservedResponse {

    private final RequestState state;
    private long written;

    SettlingResponse(HttpServletResponse response, RequestState state) {
        super(response);
        this.state = state;
    }

    @Override
    void beforeSending(ByteBuffer part) {
        written += part.remaining();
        boolean whole = Long.toString(written).equals(getHeader("Content-Length"))
                || getStatus() == SC_NO_CONTENT
                || getStatus() == SC_NOT_MODIFIED;
        if (whole) {
            beforeClosing();
        }
    }

    @Override
    void beforeClosing() {
        state.settleEarly(getStatus(), this::getHeader).join();
    }
}
