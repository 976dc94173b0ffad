package dev.ratelimit.spring.internal.servlet;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.web.filter.ServerHttpObservationFilter;

/** Keeps attribute changes to itself, so that asking Spring MVC about a request leaves no trace on it. */
final class ScratchRequest extends HttpServletRequestWrapper {

    private final Map<String, @Nullable Object> changes = new HashMap<>();

    ScratchRequest(HttpServletRequest request) {
        super(request);
        // A handler mapping would note its pattern there.
        changes.put(ServerHttpObservationFilter.CURRENT_OBSERVATION_CONTEXT_ATTRIBUTE, null);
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
