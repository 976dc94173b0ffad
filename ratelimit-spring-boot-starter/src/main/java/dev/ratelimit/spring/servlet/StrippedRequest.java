package dev.ratelimit.spring.servlet;

import dev.ratelimit.spring.http.Preflights;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.io.BufferedReader;
import java.io.Reader;
import java.util.Collections;
import java.util.Enumeration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A free preflight, with nothing in it that could be a credential. See {@link Preflights}. */
final class StrippedRequest extends HttpServletRequestWrapper {

    private boolean queryShown;

    StrippedRequest(HttpServletRequest request) {
        super(request);
    }

    /** Spring MVC may need the query to find the handler whose CORS rules apply. Its interceptors must not see it. */
    void showQuery(boolean shown) {
        queryShown = shown;
    }

    @Override
    public @Nullable String getHeader(String name) {
        return Preflights.isHarmless(name) ? super.getHeader(name) : null;
    }

    @Override
    public Enumeration<String> getHeaders(String name) {
        return Preflights.isHarmless(name) ? super.getHeaders(name) : Collections.emptyEnumeration();
    }

    @Override
    public Enumeration<String> getHeaderNames() {
        return Collections.enumeration(Collections.list(super.getHeaderNames()).stream()
                .filter(Preflights::isHarmless)
                .toList());
    }

    @Override
    public @Nullable String getQueryString() {
        return queryShown ? super.getQueryString() : null;
    }

    @Override
    public Map<String, String[]> getParameterMap() {
        return queryShown ? super.getParameterMap() : Map.of();
    }

    @Override
    public Enumeration<String> getParameterNames() {
        return Collections.enumeration(getParameterMap().keySet());
    }

    @Override
    public String @Nullable [] getParameterValues(String name) {
        return getParameterMap().get(name);
    }

    @Override
    public @Nullable String getParameter(String name) {
        return queryShown ? super.getParameter(name) : null;
    }

    /** HTTP/2 can carry a body that no header announces. */
    @Override
    public ServletInputStream getInputStream() {
        return new ReplayedStream(new byte[0], null);
    }

    @Override
    public BufferedReader getReader() {
        return new BufferedReader(Reader.nullReader());
    }
}
