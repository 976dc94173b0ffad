package dev.ratelimit.spring.internal.container;

import dev.ratelimit.spring.internal.http.Connection;
import jakarta.servlet.ServletRequestWrapper;
import jakarta.servlet.http.HttpServletRequest;
import java.lang.reflect.Method;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * A request's connection, beneath all handling of forwarded headers. Boot turns that on for Kubernetes, and then Jetty,
 * Undertow and Spring's own filter believe the leftmost entry, whoever wrote it.
 */
public final class ServletConnection implements Connection {

    /** The attribute in which {@link TomcatPeerValve} leaves what it saw. */
    static final String AS_RECEIVED = ServletConnection.class.getName();

    /** A connection, and the headers that Tomcat may rewrite by their names in lower case. */
    record Received(@Nullable String peer, Map<String, List<String>> headers) {}

    /** The method that leads to the container's own request, whose servlet class is in another package in each version. */
    private static final ClassValue<Optional<Method>> NATIVE = new ClassValue<>() {
        @Override
        protected Optional<Method> computeValue(Class<?> type) {
            String method = type.getName().startsWith("org.eclipse.jetty.")
                    ? "getRequest"
                    : type.getName().startsWith("io.undertow.") ? "getExchange" : null;
            return Optional.ofNullable(method == null ? null : ClassUtils.getMethodIfAvailable(type, method));
        }
    };

    private final HttpServletRequest request;
    private final @Nullable Received received;

    public ServletConnection(HttpServletRequest wrapped) {
        request = innermost(wrapped);
        received = (Received) request.getAttribute(AS_RECEIVED);
    }

    static HttpServletRequest innermost(HttpServletRequest wrapped) {
        HttpServletRequest request = wrapped;
        while (request instanceof ServletRequestWrapper wrapper
                && wrapper.getRequest() instanceof HttpServletRequest inner) {
            request = inner;
        }
        return request;
    }

    @Override
    public @Nullable String peer() {
        if (received != null) {
            return received.peer();
        }
        Optional<Method> method = NATIVE.get(request.getClass());
        return method.isEmpty()
                ? request.getRemoteAddr()
                : NativePeers.of(ReflectionUtils.invokeMethod(method.get(), request));
    }

    @Override
    public List<String> headers(String name) {
        List<String> original = received == null ? null : received.headers().get(name.toLowerCase(Locale.ROOT));
        return original != null
                ? original
                : request.getHeader(name) == null ? List.of() : Collections.list(request.getHeaders(name));
    }

    @Override
    public @Nullable String resolvedByContainer() {
        return received == null ? null : request.getRemoteAddr();
    }
}
