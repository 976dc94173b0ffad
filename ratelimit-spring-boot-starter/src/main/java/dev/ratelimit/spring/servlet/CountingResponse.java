package dev.ratelimit.spring.servlet;

import dev.ratelimit.spring.Costs;
import dev.ratelimit.spring.policy.Unit;
import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.WriteListener;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import org.jspecify.annotations.Nullable;

/** Reports the size of the body, for limits in response bytes. */
final class CountingResponse extends HttpServletResponseWrapper {

    private final Costs costs;
    private @Nullable PrintWriter writer;

    CountingResponse(HttpServletResponse response, Costs costs) {
        super(response);
        this.costs = costs;
        count(0);
    }

    @Override
    public ServletOutputStream getOutputStream() throws IOException {
        ServletOutputStream out = super.getOutputStream();
        return new ServletOutputStream() {
            @Override
            public void write(int b) throws IOException {
                count(1);
                out.write(b);
            }

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                count(length);
                out.write(bytes, offset, length);
            }

            @Override
            public void flush() throws IOException {
                out.flush();
            }

            @Override
            public void close() throws IOException {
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

    @Override
    public PrintWriter getWriter() throws IOException {
        PrintWriter out = super.getWriter();
        if (writer == null) {
            Charset charset = Charset.forName(getCharacterEncoding());
            writer = new PrintWriter(new Writer() {
                @Override
                public void write(char[] text, int offset, int length) {
                    count(charset.encode(CharBuffer.wrap(text, offset, length)).remaining());
                    out.write(text, offset, length);
                }

                /** The container's writer hides a failure, which is how a handler learns that the client has gone. */
                @Override
                public void flush() throws IOException {
                    if (out.checkError()) {
                        throw new IOException("The response cannot be written");
                    }
                }

                @Override
                public void close() {
                    out.close();
                }
            });
        }
        return writer;
    }

    private void count(int bytes) {
        costs.add(Unit.RESPONSE_BYTES, bytes);
    }
}
