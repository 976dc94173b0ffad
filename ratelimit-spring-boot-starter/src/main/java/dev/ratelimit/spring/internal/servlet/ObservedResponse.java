package dev.ratelimit.spring.internal.servlet;

import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.WriteListener;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import org.jspecify.annotations.Nullable;

/** Learns of each part of a body before the container does, whether it is written as bytes or as text. */
abstract class ObservedResponse extends HttpServletResponseWrapper {

    static final ByteBuffer NOTHING = ByteBuffer.allocate(0);

    private @Nullable PrintWriter writer;

    ObservedResponse(HttpServletResponse response) {
        super(response);
    }

    /** A flush is a part of no bytes. */
    abstract void beforeSending(ByteBuffer part);

    void beforeClosing() {}

    @Override
    public void flushBuffer() throws IOException {
        beforeSending(NOTHING);
        super.flushBuffer();
    }

    @Override
    public ServletOutputStream getOutputStream() throws IOException {
        ServletOutputStream out = super.getOutputStream();
        return new ServletOutputStream() {
            @Override
            public void write(int b) throws IOException {
                beforeSending(ByteBuffer.wrap(new byte[] {(byte) b}));
                out.write(b);
            }

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                beforeSending(ByteBuffer.wrap(bytes, offset, length));
                out.write(bytes, offset, length);
            }

            @Override
            public void flush() throws IOException {
                beforeSending(NOTHING);
                out.flush();
            }

            @Override
            public void close() throws IOException {
                beforeClosing();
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
                    beforeSending(charset.encode(CharBuffer.wrap(text, offset, length)));
                    out.write(text, offset, length);
                }

                /** The container's writer hides a failure, which is how a handler learns that the client has gone. */
                @Override
                public void flush() throws IOException {
                    beforeSending(NOTHING);
                    if (out.checkError()) {
                        throw new IOException("The response cannot be written");
                    }
                }

                @Override
                public void close() {
                    beforeClosing();
                    out.close();
                }
            });
        }
        return writer;
    }
}
