package dev.ratelimit.spring.internal.servlet;

import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.WriteListener;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** While {@linkplain #muted() muted}, lets headers through but no status and no body. */
class MutedResponse extends HttpServletResponseWrapper {

    private static final Set<String> OF_THE_ANSWER =
            Set.of("content-type", "content-length", "content-disposition", "www-authenticate");

    MutedResponse(HttpServletResponse response) {
        super(response);
    }

    boolean muted() {
        return true;
    }

    @Override
    public void setStatus(int status) {
        if (!muted()) {
            super.setStatus(status);
        }
    }

    @Override
    public void sendError(int status) throws IOException {
        if (!muted()) {
            super.sendError(status);
        }
    }

    @Override
    public void sendError(int status, @Nullable String message) throws IOException {
        if (!muted()) {
            super.sendError(status, message);
        }
    }

    @Override
    public void setHeader(String name, @Nullable String value) {
        if (passes(name)) {
            super.setHeader(name, value);
        }
    }

    @Override
    public void addHeader(String name, @Nullable String value) {
        if (passes(name)) {
            super.addHeader(name, value);
        }
    }

    @Override
    public void setContentType(@Nullable String type) {
        if (!muted()) {
            super.setContentType(type);
        }
    }

    @Override
    public void setContentLength(int length) {
        setContentLengthLong(length);
    }

    @Override
    public void setContentLengthLong(long length) {
        if (!muted()) {
            super.setContentLengthLong(length);
        }
    }

    @Override
    public void flushBuffer() throws IOException {
        if (!muted()) {
            super.flushBuffer();
        }
    }

    @Override
    public void resetBuffer() {
        if (!muted()) {
            super.resetBuffer();
        }
    }

    @Override
    public void reset() {
        if (!muted()) {
            super.reset();
        }
    }

    @Override
    public PrintWriter getWriter() throws IOException {
        return muted() ? new PrintWriter(Writer.nullWriter()) : super.getWriter();
    }

    @Override
    public ServletOutputStream getOutputStream() throws IOException {
        return muted() ? new Discarding() : super.getOutputStream();
    }

    private boolean passes(String header) {
        return !muted() || outlastsTheAnswer(header);
    }

    static boolean outlastsTheAnswer(String header) {
        return !OF_THE_ANSWER.contains(header.toLowerCase(Locale.ROOT));
    }

    private static final class Discarding extends ServletOutputStream {

        @Override
        public void write(int b) {}

        @Override
        public boolean isReady() {
            return true;
        }

        @Override
        public void setWriteListener(WriteListener listener) {}
    }
}
