package dev.ratelimit.spring.internal.http;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.internal.Warnings;
import dev.ratelimit.spring.internal.config.ConfigLocation;
import dev.ratelimit.spring.internal.policy.Source;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/** Finds a request's client behind the trusted proxies. */
public final class ClientAddresses {

    /** The header that is believed unless another is chosen. */
    public static final String FORWARDED_FOR = "X-Forwarded-For";

    /** The headers in which proxies name a client. */
    static final List<String> KNOWN_HEADERS = List.of(
            FORWARDED_FOR,
            "Forwarded",
            "X-Real-IP",
            "CF-Connecting-IP",
            "True-Client-IP",
            "Fly-Client-IP",
            "Fastly-Client-IP",
            "X-Client-IP",
            "X-Azure-ClientIP",
            "X-Envoy-External-Address",
            "CloudFront-Viewer-Address");

    private static final int MAX_HOPS = 32;

    /** Looking for the other headers takes time, so after this many requests only one in as many is looked at. */
    private static final int SAMPLE = 256;

    private static final byte[] LOOPBACK = {127, 0, 0, 1};
    private static final Pattern FOR = Pattern.compile("(?i)(?:^|;)\\s{0,8}for=\"?([^\";]{1,100})");
    private static final List<AddressRange> PRIVATE = Stream.of(
                    "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "127.0.0.0/8", "::1", "fc00::/7")
            .<AddressRange>map(AddressRange::parse)
            .toList();

    /**
     * A request's client.
     *
     * @param address null if the connection has none, as on a Unix socket
     * @param vouchedFor whether trusted proxies named it. If not, it is the peer, or a proxy that named nobody usable
     */
    @SuppressWarnings("ArrayRecordComponent")
    record Client(byte @Nullable [] address, boolean vouchedFor) {
        String id() {
            return address == null ? "unknown" : Addresses.group(address);
        }
    }

    private final List<AddressRange> trusted;
    private final String header;
    private final Warnings warnings = new Warnings(ClientAddresses.class);

    /** Only chooses samples, so a lost update does no harm. */
    private int seen;

    /** Reads the settings. */
    public ClientAddresses(List<String> trustedProxies, @Nullable String header) {
        this.trusted = ConfigLocation.of("trusted-proxies")
                .read(() -> trustedProxies.stream()
                        .<AddressRange>map(AddressRange::parse)
                        .toList());
        this.header = header == null || header.isBlank() ? FORWARDED_FOR : header;
        if (!Source.isHeaderName(this.header)) {
            throw ConfigLocation.of("client-address-header")
                    .mistake(
                            "'" + header + "' is not one header name. Write one such as Forwarded or CF-Connecting-IP");
        }
        if (StringUtils.hasText(header) && trusted.isEmpty()) {
            throw ConfigLocation.of("client-address-header")
                    .mistake(
                            "anyone can send this header, so it is believed only from a proxy. Set ratelimit.trusted-proxies too");
        }
    }

    /** The header that is believed. */
    public String header() {
        return header;
    }

    Client of(Connection connection) {
        byte[] peer = Addresses.parse(requireNonNullElse(connection.peer(), ""));
        // The other end of a Unix socket is on this machine.
        byte[] proxy = requireNonNullElse(peer, LOOPBACK);
        if (AddressRange.anyContains(trusted, proxy)) {
            List<String> lines = connection.headers(header);
            Client client = lines.isEmpty() ? new Client(peer, false) : behind(proxy, String.join(",", lines));
            if (isSample()) {
                warnOfOtherHeaders(connection, lines.isEmpty() ? null : client.address());
            }
            return client;
        }
        byte[] resolved =
                trusted.isEmpty() ? Addresses.parse(requireNonNullElse(connection.resolvedByContainer(), "")) : null;
        if (resolved != null && !Arrays.equals(resolved, peer)) {
            return new Client(resolved, false);
        }
        if (isSample() && AddressRange.anyContains(PRIVATE, proxy)) {
            forwardingHeaders(connection)
                    .findFirst()
                    .ifPresent(name -> warnings.once(name
                            + " is ignored, because it comes from a private address that is not a trusted proxy. If that is your proxy,"
                            + " all clients now share its limits, and no rule can ban one by address. Add its range to ratelimit.trusted-proxies"
                            + (name.equalsIgnoreCase(header) ? "" : ", and set ratelimit.client-address-header")));
        }
        return new Client(peer, false);
    }

    /** Tells whether the address is the client's own: neither a proxy's, nor taken from a header that anyone can write. */
    boolean isCertain(Client client, Connection connection) {
        return client.vouchedFor()
                || (Arrays.equals(client.address(), Addresses.parse(requireNonNullElse(connection.peer(), "")))
                        && forwardingHeaders(connection).findAny().isEmpty());
    }

    /**
     * Tells whether the address is that of a proxy which has named no client that we believe. A public address that is not
     * trusted never is, since any client could claim so.
     */
    boolean isProxy(Client client, Connection connection) {
        byte[] address = client.address();
        if (address == null || client.vouchedFor()) {
            return address == null;
        }
        if (AddressRange.anyContains(trusted, address)) {
            return forwardingHeaders(connection).findAny().isPresent();
        }
        return AddressRange.anyContains(PRIVATE, address)
                && hasUsualHeader(connection)
                && Arrays.equals(address, Addresses.parse(requireNonNullElse(connection.peer(), "")));
    }

    /** The first three of the known headers, one of which nearly every proxy sends. */
    private static boolean hasUsualHeader(Connection connection) {
        for (String name : KNOWN_HEADERS.subList(0, 3)) {
            if (!connection.headers(name).isEmpty()) {
                return true;
            }
        }
        return false;
    }

    private boolean isSample() {
        int number = seen;
        seen = number == 2 * SAMPLE ? SAMPLE : number + 1;
        return number <= SAMPLE;
    }

    private Stream<String> forwardingHeaders(Connection connection) {
        return Stream.concat(Stream.of(header), KNOWN_HEADERS.stream())
                .filter(name -> !connection.headers(name).isEmpty());
    }

    /** Proxies often send several headers. That matters only if another one names somebody else. */
    private void warnOfOtherHeaders(Connection connection, byte @Nullable [] client) {
        forwardingHeaders(connection)
                .filter(name -> !name.equalsIgnoreCase(header))
                .filter(name -> client == null
                        || Arrays.stream(String.join(",", connection.headers(name))
                                        .split(",", MAX_HOPS))
                                .noneMatch(entry -> Arrays.equals(client, read(name, entry))))
                .findFirst()
                .ifPresent(name -> warnings.once("A trusted proxy sends " + name + ", but only " + header
                        + " is believed, so clients may share the limits of a proxy."
                        + " If the proxy names the client there, set ratelimit.client-address-header: " + name));
    }

    /** Each proxy appends its peer, so the header is read from the right, for as long as its writer is trusted. */
    private Client behind(byte[] proxy, String entries) {
        byte[] address = proxy;
        int end = entries.length();
        for (int hop = 0; hop < MAX_HOPS; hop++) {
            int comma = entries.lastIndexOf(',', end - 1);
            byte[] previous = read(header, entries.substring(comma + 1, end));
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

    private static byte @Nullable [] read(String name, String entry) {
        if (name.equalsIgnoreCase("Forwarded")) {
            // Another parameter may quote the client's Host header, so an element with two is not believed.
            List<String> found = FOR.matcher(entry)
                    .results()
                    .limit(2)
                    .map(match -> match.group(1))
                    .toList();
            return found.size() == 1 ? Addresses.parse(found.get(0)) : null;
        }
        // CloudFront appends the port to an IPv6 address too, with no brackets.
        return Addresses.parse(
                name.equalsIgnoreCase("CloudFront-Viewer-Address")
                        ? entry.substring(0, Math.max(0, entry.lastIndexOf(':')))
                        : entry);
    }
}
