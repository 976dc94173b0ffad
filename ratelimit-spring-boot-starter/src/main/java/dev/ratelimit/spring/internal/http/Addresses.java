package dev.ratelimit.spring.internal.http;

import io.netty.util.NetUtil;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads IP addresses, and never asks DNS. */
final class Addresses {

    private static final int MAX_LENGTH = 100;
    /** How translators wrap an IPv4 address, which is then the last four bytes: mapped, SIIT and the two NAT64 prefixes. */
    private static final List<byte[]> TRANSLATED = Stream.of(
                    "00000000000000000000ffff", "0000000000000000ffff0000", "0064ff9b0000000000000000", "0064ff9b0001")
            .map(HexFormat.of()::parseHex)
            .toList();

    private static final byte[] SIX_TO_FOUR = {0x20, 0x02};
    private static final byte[] TEREDO = {0x20, 0x01, 0, 0};

    private Addresses() {}

    /** Returns 4 or 16 bytes, or null if the text is no address. A port, brackets and a zone are dropped, and a wrapped IPv4
     * address is itself. */
    static byte @Nullable [] parse(String text) {
        if (text.length() > MAX_LENGTH) {
            return null;
        }
        String host = text.strip();
        int colon = host.lastIndexOf(':');
        if (colon > 0 && (host.indexOf(':') == colon || host.charAt(colon - 1) == ']')) {
            host = host.substring(0, colon);
        }
        byte[] address = NetUtil.createByteArrayFromIpAddressString(withoutDottedTail(host));
        if (address == null || address.length == 4) {
            return address;
        }
        // The obsolete ::192.0.2.7 too, but not ::1.
        boolean wrapped = TRANSLATED.stream().anyMatch(prefix -> startsWith(address, prefix))
                || (startsWith(address, new byte[12]) && address[12] != 0);
        return wrapped ? Arrays.copyOfRange(address, 12, 16) : address;
    }

    /**
     * What is counted as one client: an IPv4 address, or an IPv6 /64, which one customer commonly has whole. The address of
     * a tunnel counts as the IPv4 address that it is made of.
     */
    static String group(byte[] address) {
        if (address.length == 4) {
            return NetUtil.bytesToIpAddress(address);
        }
        if (startsWith(address, SIX_TO_FOUR)) {
            return group(Arrays.copyOfRange(address, 2, 6));
        }
        if (startsWith(address, TEREDO)) {
            return group(ByteBuffer.allocate(4)
                    .putInt(~ByteBuffer.wrap(address).getInt(12))
                    .array());
        }
        return NetUtil.bytesToIpAddress(Arrays.copyOf(Arrays.copyOf(address, 8), 16)) + "/64";
    }

    /** Netty reads an IPv4 address at the end of an IPv6 one only after ::ffff. */
    private static String withoutDottedTail(String host) {
        int tail = host.lastIndexOf(':') + 1;
        int end = host.endsWith("]") ? host.length() - 1 : host.length();
        byte[] four = tail == 0 || tail > end || host.indexOf('.', tail) < 0
                ? null
                : NetUtil.createByteArrayFromIpAddressString(host.substring(tail, end));
        return four == null
                ? host
                : host.substring(0, tail) + HexFormat.of().formatHex(four, 0, 2) + ":"
                        + HexFormat.of().formatHex(four, 2, 4) + host.substring(end);
    }

    private static boolean startsWith(byte[] address, byte[] prefix) {
        return Arrays.equals(address, 0, prefix.length, prefix, 0, prefix.length);
    }

    /** The same for an address as a person writes it. */
    static String group(String text) {
        String bare = text.strip();
        byte[] address = parse(bare.endsWith("/64") ? bare.substring(0, bare.length() - 3) : bare);
        return address == null ? text : group(address);
    }
}
