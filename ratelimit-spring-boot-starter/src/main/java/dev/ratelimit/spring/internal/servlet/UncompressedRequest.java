package dev.ratelimit.spring.internal.servlet;

import static org.springframework.http.HttpHeaders.ACCEPT_ENCODING;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Accepts no compression, so that a client cannot make a backend hide the final cost in its response. */
final class UncompressedRequest extends HttpServletRequestWrapper {

    private static final String NONE = "identity";

    UncompressedRequest(HttpServletRequest request) {
        super(request);
    }

    @Override
    public @Nullable String getHeader(String name) {
        return ACCEPT_ENCODING.equalsIgnoreCase(name) ? NONE : super.getHeader(name);
    }

    @Override
    public Enumeration<String> getHeaders(String name) {
        return ACCEPT_ENCODING.equalsIgnoreCase(name) ? Collections.enumeration(List.of(NONE)) : super.getHeaders(name);
    }
}
