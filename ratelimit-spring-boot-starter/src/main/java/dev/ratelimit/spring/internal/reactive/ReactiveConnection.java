package dev.ratelimit.spring.internal.reactive;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.spring.internal.container.NativePeers;
import dev.ratelimit.spring.internal.container.ServletConnection;
import dev.ratelimit.spring.internal.http.Connection;
import io.netty.channel.Channel;
import io.netty.util.AttributeKey;
import jakarta.servlet.http.HttpServletRequest;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.util.ClassUtils;
import reactor.core.scheduler.Schedulers;

/** A request's connection, beneath the server's and Spring's handling of forwarded headers. */
final class ReactiveConnection implements Connection {

    private static final boolean SERVLETS =
            ClassUtils.isPresent("jakarta.servlet.http.HttpServletRequest", ReactiveConnection.class.getClassLoader());

    private final ServerHttpRequest request;

    /** Takes the request as the server hands it over. */
    ReactiveConnection(ServerHttpRequest request) {
        this.request = request;
    }

    @Override
    public @Nullable String peer() {
        Object own = nativeRequest();
        if (isNetty(own)) {
            return host(Netty.peer(own));
        }
        Connection servlet = servlet(own);
        String peer = servlet != null ? servlet.peer() : NativePeers.of(own);
        return peer != null ? peer : host(request.getRemoteAddress());
    }

    @Override
    public List<String> headers(String name) {
        Connection servlet = servlet(nativeRequest());
        return servlet != null ? servlet.headers(name) : Headers.lines(request.getHeaders(), name);
    }

    @Override
    public @Nullable String resolvedByContainer() {
        Connection servlet = servlet(nativeRequest());
        return servlet != null ? servlet.resolvedByContainer() : null;
    }

    /** Goes on with the request after an answer from the store, whose own threads must not run the application's code. */
    void resume(Runnable work) {
        Object own = nativeRequest();
        if (isNetty(own)) {
            Netty.channel(own).eventLoop().execute(work);
        } else {
            Schedulers.parallel().schedule(work);
        }
    }

    /** A mock has none. */
    private Object nativeRequest() {
        try {
            return requireNonNullElse(ServerHttpRequestDecorator.<Object>getNativeRequest(request), request);
        } catch (IllegalStateException | IllegalArgumentException | UnsupportedOperationException mock) {
            return request;
        }
    }

    private static boolean isNetty(Object request) {
        return request.getClass().getName().startsWith("reactor.netty.");
    }

    private static @Nullable Connection servlet(Object request) {
        return SERVLETS ? Servlets.connection(request) : null;
    }

    private static @Nullable String host(@Nullable SocketAddress address) {
        if (address instanceof InetSocketAddress socket) {
            return socket.isUnresolved()
                    ? socket.getHostString()
                    : socket.getAddress().getHostAddress();
        }
        return null;
    }

    /** Loaded only for a request of Reactor Netty. */
    private static final class Netty {

        /** Where Reactor Netty keeps the client that a load balancer named by the PROXY protocol. */
        private static final AttributeKey<SocketAddress> PROXIED =
                AttributeKey.valueOf("remoteAddressFromProxyProtocol");

        static Channel channel(Object request) {
            return ((reactor.netty.Connection) request).channel();
        }

        static @Nullable SocketAddress peer(Object request) {
            // A stream of HTTP/2 is a child of its connection.
            for (Channel channel = channel(request); channel != null; channel = channel.parent()) {
                if (channel.hasAttr(PROXIED) && channel.attr(PROXIED).get() != null) {
                    return channel.attr(PROXIED).get();
                }
            }
            return channel(request).remoteAddress();
        }
    }

    /** Loaded only where the Servlet API is. */
    private static final class Servlets {

        static @Nullable Connection connection(Object request) {
            return request instanceof HttpServletRequest servlet ? new ServletConnection(servlet) : null;
        }
    }
}
