package dev.ratelimit.spring.web;

import static java.util.Objects.requireNonNullElse;

import jakarta.servlet.ServletRequestWrapper;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Finds a request's client behind the trusted proxies. */
public final class ClientAddresses {

    private static final Log LOG = LogFactory.getLog(ClientAddresses.class);
    private static final String FORWARDED_FOR = "X-Forwarded-For";
    private static final int MAX_HOPS = 32;
    private static final List<AddressRange> PRIVATE = Stream.of(
                    "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "127.0.0.0/8", "::1", "fc00::/7")
            .map(AddressRange::parse)
            .toList();

    /**
     * A request's client.
     *
     * @param address null if the connection has none, as on a Unix socket
     * @param certain false if the address may be that of a proxy which forwards for someone else
     */
    @SuppressWarnings("ArrayRecordComponent")
    record Client(byte @Nullable [] address, boolean certain) {

        String id() {
            return address == null ? "unknown" : Addresses.group(address);
        }
    }

    private final List<AddressRange> trusted;
    private final AtomicBoolean warned = new AtomicBoolean();

    public ClientAddresses(List<AddressRange> trusted) {
        this.trusted = trusted;
    }

    Client of(HttpServletRequest wrapped) {
        // Spring's ForwardedHeaderFilter believes anyone's leftmost entry and hides the header, so look beneath it.
        HttpServletRequest request = wrapped;
        while (request instanceof ServletRequestWrapper wrapper
                && wrapper.getRequest() instanceof HttpServletRequest inner) {
            request = inner;
        }
        byte[] peer = Addresses.parse(
                requireNonNullElse(JettyPeers.handles(request) ? JettyPeers.of(request) : request.getRemoteAddr(), ""));
        if (peer == null || request.getHeader(FORWARDED_FOR) == null) {
            return new Client(peer, true);
        }
        if (AddressRange.anyContains(trusted, peer)) {
            return behind(peer, String.join(",", Collections.list(request.getHeaders(FORWARDED_FOR))));
        }
        if (AddressRange.anyContains(PRIVATE, peer) && !warned.getAndSet(true)) {
            LOG.warn(
                    FORWARDED_FOR + " is ignored, as it comes from a private address that is not a trusted proxy. If"
                            + " that is your proxy, all clients now share its limits: add its range to ratelimit.trusted-proxies");
        }
        return new Client(peer, false);
    }

    /** Each proxy appends its peer, so the header is read from the right, for as long as its writer is trusted. */
    private Client behind(byte[] proxy, String header) {
        byte[] address = proxy;
        int end = header.length();
        for (int hop = 0; hop < MAX_HOPS; hop++) {
            int comma = header.lastIndexOf(',', end - 1);
            byte[] previous = Addresses.parse(header.substring(comma + 1, end));
            if (previous == null) {
                break;
            }
            address = previous;
            if (comma < 0 || !AddressRange.anyContains(trusted, address)) {
                return new Client(address, true);
            }
            end = comma;
        }
        return new Client(address, false);
    }
}
