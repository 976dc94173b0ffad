package dev.ratelimit.spring.internal.container;

import static java.util.Objects.requireNonNull;

import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** Reads the address of the socket from a request of Jetty or Undertow. Each one's classes are loaded only for its own. */
public final class NativePeers {

    private NativePeers() {}

    /** Returns null for another kind of request, or for a socket that has no address. */
    public static @Nullable String of(@Nullable Object request) {
        String type = request == null ? "" : request.getClass().getName();
        Object peer = type.startsWith("org.eclipse.jetty.")
                ? ((org.eclipse.jetty.server.Request) requireNonNull(request))
                        .getConnectionMetaData()
                        .getConnection()
                        .getEndPoint()
                        .getRemoteSocketAddress()
                : type.startsWith("io.undertow.")
                        ? ((io.undertow.server.HttpServerExchange) requireNonNull(request))
                                .getConnection()
                                .getPeerAddress()
                        : null;
        return peer instanceof InetSocketAddress socket && socket.getAddress() != null
                ? socket.getAddress().getHostAddress()
                : null;
    }
}
