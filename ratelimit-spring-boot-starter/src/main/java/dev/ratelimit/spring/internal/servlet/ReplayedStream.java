package dev.ratelimit.spring.internal.servlet;

import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletInputStream;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/** Bytes that have been read already, and then the rest of their stream. */
final class ReplayedStream extends ServletInputStream {

    private final ByteArrayInputStream start;
    private final @Nullable ServletInputStream rest;

    ReplayedStream(byte[] start, @Nullable ServletInputStream rest) {
        this.start = new ByteArrayInputStream(start);
        this.rest = rest;
    }

    @Override
    public int read() throws IOException {
        return source().read();
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
        return source().read(buffer, offset, length);
    }

    @Override
    public int available() throws IOException {
        return source().available();
    }

    @Override
    public boolean isFinished() {
        return start.available() == 0 && (rest == null || rest.isFinished());
    }

    @Override
    public boolean isReady() {
        return start.available() > 0 || rest == null || rest.isReady();
    }

    @Override
    public void setReadListener(ReadListener listener) {
        if (rest != null && !rest.isFinished()) {
            rest.setReadListener(listener);
            return;
        }
        try {
            listener.onDataAvailable();
            listener.onAllDataRead();
        } catch (IOException e) {
            listener.onError(e);
        }
    }

    private InputStream source() {
        return start.available() > 0 || rest == null ? start : rest;
    }
}
