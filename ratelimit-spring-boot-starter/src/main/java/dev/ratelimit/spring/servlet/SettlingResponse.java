package dev.ratelimit.spring.servlet;

import dev.ratelimit.spring.http.RequestState;
import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.WriteListener;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.io.IOException;

/**
 * Settles a request just before the end of its response is sent. A client that knows the length has its answer before
 * the filters return, and would send the next request while the slot or the reservation is still taken.
 */
final class SettlingResponse extends HttpServletResponseWrapper {

    private final RequestState state;
    private long written;

    SettlingResponse(HttpServletResponse response, RequestState state) {
        super(response);
        this.state = state;
    }

    @Override
    public void flushBuffer() throws IOException {
        beforeSending(0);
        super.flushBuffer();
    }

    @Override
    public ServletOutputStream getOutputStream() throws IOException {
        ServletOutputStream out = super.getOutputStream();
        return new ServletOutputStream() {
            @Override
            public void write(int b) throws IOException {
                beforeSending(1);
                out.write(b);
            }

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                beforeSending(length);
                out.write(bytes, offset, length);
            }

            @Override
            public void flush() throws IOException {
                beforeSending(0);
                out.flush();
            }

            @Override
            public void close() throws IOException {
                settle();
                out.close();
            }

            @Override
            public boolean isReady() {
                return out.isReady();
            }

            @Override
            public void setWriteListener(WriteListener listener) {
                out.setWriteListener(listener);
            }
        };
    }

    private void beforeSending(int bytes) {
        written += bytes;
        boolean whole = Long.toString(written).equals(getHeader("Content-Length"))
                || getStatus() == SC_NO_CONTENT
                || getStatus() == SC_NOT_MODIFIED;
        if (whole) {
            settle();
        }
    }

    private void settle() {
        if (state.knowsFinalCosts()) {
            new Settlement(state, this).settle(getStatus());
        }
    }
}
