package dev.ratelimit.spring.internal.http;

import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Some addresses. */
interface AddressRange {
    boolean contains(byte[] address);

    static Plain parse(String text) {
        Matcher range = Plain.RANGE.matcher(text.strip());
        byte[] base = range.matches() ? Addresses.parse(range.group(1)) : null;
        int bits = base == null ? -1 : range.group(2) == null ? 8 * base.length : Integer.parseInt(range.group(2));
        if (base != null && base.length == 4 && bits >= 96 && text.contains(":")) {
            // A range of wrapped IPv4 addresses.
            bits -= 96;
        }
        if (base == null || bits > 8 * base.length) {
            throw new IllegalArgumentException("'" + text + "' is not an address or a range. Write one such as"
                    + " 192.0.2.7, 10.0.0.0/8 or 2001:db8::/32; host names are not looked up");
        }
        return new Plain(base, bits, text.strip());
    }

    static boolean anyContains(List<AddressRange> ranges, byte[] address) {
        for (AddressRange range : ranges) {
            if (range.contains(address)) {
                return true;
            }
        }
        return false;
    }

    /** An address, or a CIDR range. */
    final class Plain implements AddressRange {

        private static final Pattern RANGE = Pattern.compile("([^/\\s]+)(?:\\s*/\\s*(\\d{1,3}))?");

        final byte[] base;
        final int bits;
        private final String text;

        private Plain(byte[] base, int bits, String text) {
            this.base = base;
            this.bits = bits;
            this.text = text;
        }

        @Override
        public boolean contains(byte[] address) {
            int whole = bits / 8;
            return address.length == base.length
                    && Arrays.equals(address, 0, whole, base, 0, whole)
                    && (bits % 8 == 0 || ((address[whole] ^ base[whole]) & 0xFF) >> (8 - bits % 8) == 0);
        }

        @Override
        public String toString() {
            return text;
        }
    }
}
