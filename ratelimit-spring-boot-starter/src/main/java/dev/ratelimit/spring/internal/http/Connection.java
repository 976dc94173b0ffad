package dev.ratelimit.spring.internal.http;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** Where a request came from, before any container or filter believed a forwarded header. */
public interface Connection {

    /** The other end of the socket; null if it has no address. */
    @Nullable
    String peer();

    /** A header's lines as the peer sent them. */
    List<String> headers(String name);

    /** The client according to the container, if that reads forwarded headers from the right, as only Tomcat does. */
    default @Nullable String resolvedByContainer() {
        return null;
    }
}
