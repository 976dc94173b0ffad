package dev.ratelimit.spring.web;

import jakarta.servlet.http.HttpServletRequest;
import java.lang.reflect.Method;
import java.net.InetSocketAddress;
import java.util.Optional;
import org.eclipse.jetty.server.Request;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Finds the real peer on Jetty. Its handling of forwarded headers, which Boot turns on for Kubernetes, replaces the
 * remote address with the leftmost entry, whoever wrote it.
 */
final class JettyPeers {

    /** The request class is in another package for each servlet version. */
    private static final ClassValue<Optional<Method>> CORE_REQUEST = new ClassValue<>() {
        @Override
        protected Optional<Method> computeValue(Class<?> type) {
            return type.getName().startsWith("org.eclipse.jetty.")
                    ? Optional.ofNullable(ClassUtils.getMethodIfAvailable(type, "getRequest"))
                    : Optional.empty();
        }
    };

    private JettyPeers() {}

    static boolean handles(HttpServletRequest request) {
        return CORE_REQUEST.get(request.getClass()).isPresent();
    }

    static String of(HttpServletRequest request) {
        Object core = ReflectionUtils.invokeMethod(
                CORE_REQUEST.get(request.getClass()).orElseThrow(), request);
        return core instanceof Request jetty
                        && jetty.getConnectionMetaData()
                                        .getConnection()
                                        .getEndPoint()
                                        .getRemoteSocketAddress()
                                instanceof InetSocketAddress peer
                        && peer.getAddress() != null
                ? peer.getAddress().getHostAddress()
                : request.getRemoteAddr();
    }
}
