package dev.ratelimit.spring.internal.http;

import dev.ratelimit.internal.Digest;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Exempt addresses as a published set holds them. An address is a caller's id, so it reaches Redis only as a digest.
 * Ranges of one size are kept together, so that a request costs one digest for each size.
 */
public final class HashedAddresses {
    private static final Pattern HASHED = Pattern.compile("hashed:(4|16)/(\\d{1,3}):(\\p{XDigit}{32})");

    /** The length of an address in bytes, and of a range's prefix in bits. */
    private record Size(int bytes, int bits) {
        Digest digestOf(byte[] address) {
            BigInteger prefix = new BigInteger(1, address).shiftRight(8 * bytes - bits);
            return Digest.of("address range", bytes + "/" + bits, prefix.toString(16));
        }
    }

    private HashedAddresses() {}

    /**
     * The hashed form of an address or a range.
     *
     * @throws IllegalArgumentException if the text is neither
     */
    public static String hash(String text) {
        if (HASHED.matcher(text.strip()).matches()) {
            return text.strip();
        }
        AddressRange.Plain range = AddressRange.parse(text);
        Size size = new Size(range.base.length, range.bits);
        return "hashed:" + size.bytes() + "/" + size.bits() + ":"
                + size.digestOf(range.base).hex();
    }

    /** Reads addresses and ranges, plain or hashed. */
    static List<AddressRange> parse(List<String> texts) {
        List<AddressRange> ranges = new ArrayList<>();
        Map<Size, Set<Digest>> hashed = new HashMap<>();
        for (String text : texts) {
            Matcher parts = HASHED.matcher(text);
            if (parts.matches()) {
                Size size = new Size(Integer.parseInt(parts.group(1)), Integer.parseInt(parts.group(2)));
                hashed.computeIfAbsent(size, same -> new HashSet<>()).add(Digest.ofHex(parts.group(3)));
            } else {
                ranges.add(AddressRange.parse(text));
            }
        }
        hashed.forEach((size, digests) ->
                ranges.add(address -> address.length == size.bytes() && digests.contains(size.digestOf(address))));
        return ranges;
    }
}
