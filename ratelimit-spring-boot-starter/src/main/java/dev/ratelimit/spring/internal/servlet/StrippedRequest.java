package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.spring.internal.http.Preflights;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.io.BufferedReader;
import java.io.Reader;
import java.util.Collections;
import java.util.Enumeration;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.web.servlet.HandlerMapping;

/** A free preflight, with nothing in it that could be a credential. See {@link Preflights}. */
final class StrippedRequest extends HttpServletRequestWrapper {

    private static final StackWalker STACK = StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);

    private boolean dispatched;

    StrippedRequest(HttpServletRequest request) {
        super(request);
    }

    /** Notes that only Spring MVC comes after this. */
    void dispatch() {
        dispatched = true;
    }

    /**
     * A handler mapping may need the query to find the handler whose CORS rules apply, and interceptors must not see it.
     * The stack tells the two apart; an interceptor of ours could too, but every other request would pay for it.
     */
    private boolean showsQuery() {
        return dispatched
                && STACK.walk(frames ->
                        frames.anyMatch(frame -> HandlerMapping.class.isAssignableFrom(frame.getDeclaringClass())));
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
        return showsQuery() ? super.getQueryString() : null;
    }

    @Override
    public Map<String, String[]> getParameterMap() {
        return showsQuery() ? super.getParameterMap() : Map.of();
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
        return showsQuery() ? super.getParameter(name) : null;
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
