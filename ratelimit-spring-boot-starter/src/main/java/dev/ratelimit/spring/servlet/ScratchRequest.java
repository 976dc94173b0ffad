package dev.ratelimit.spring.servlet;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Keeps attribute changes to itself, so that asking Spring MVC about a request leaves no trace on it. */
final class ScratchRequest extends HttpServletRequestWrapper {

    private final Map<String, @Nullable Object> changes = new HashMap<>();

    ScratchRequest(HttpServletRequest request) {
        super(request);
    }

    @Override
    public @Nullable Object getAttribute(String name) {
        return changes.containsKey(name) ? changes.get(name) : super.getAttribute(name);
    }

    @Override
    public void setAttribute(String name, @Nullable Object value) {
        changes.put(name, value);
    }

    @Override
    public void removeAttribute(String name) {
        changes.put(name, null);
    }
}
