package dev.ratelimit.spring.web;

import io.netty.util.NetUtil;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Reads IP addresses, and never asks DNS. */
final class Addresses {

    private static final int MAX_LENGTH = 100;
    private static final byte[] MAPPED_IPV4 = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, -1};

    private Addresses() {}

    /** Returns 4 or 16 bytes, or null if the text is no address. A port, brackets and a zone are dropped. */
    static byte @Nullable [] parse(String text) {
        if (text.length() > MAX_LENGTH) {
            return null;
        }
        String host = text.strip();
        int colon = host.lastIndexOf(':');
        if (colon > 0 && (host.indexOf(':') == colon || host.charAt(colon - 1) == ']')) {
            host = host.substring(0, colon);
        }
        byte[] address = NetUtil.createByteArrayFromIpAddressString(host);
        if (address != null && address.length == 16 && Arrays.equals(address, 0, 12, MAPPED_IPV4, 0, 12)) {
            return Arrays.copyOfRange(address, 12, 16);
        }
        return address;
    }

    /** What is counted as one client: an IPv4 address, or an IPv6 /64, which one customer commonly has whole. */
    static String group(byte[] address) {
        return address.length == 4
                ? NetUtil.bytesToIpAddress(address)
                : NetUtil.bytesToIpAddress(Arrays.copyOf(Arrays.copyOf(address, 8), 16)) + "/64";
    }

    static String group(String text) {
        byte[] address = parse(text.endsWith("/64") ? text.substring(0, text.length() - 3) : text);
        return address == null ? text : group(address);
    }
}
