package dev.ratelimit.redis;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.ratelimit.internal.Digest;
import io.lettuce.core.cluster.SlotHash;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Base64;

/** Names keys: {@code prefix:1:{tag}name}. The tag comes from the caller alone, so its keys share a Cluster slot. */
final class Keys {

    private static final int FORMAT = 1;
    private static final int TAG_LENGTH = 3;
    private static final int TAG_SHIFT = Long.SIZE - 6 * TAG_LENGTH;
    private static final Base64.Encoder BASE_64 = Base64.getUrlEncoder();

    private final byte[] head;

    Keys(String prefix) {
        this.head = (prefix + ":" + FORMAT + ":{").getBytes(US_ASCII);
    }

    /** The key of a caller's digest {@linkplain Digest#within within} a meter's group. */
    byte[] name(Digest value) {
        byte[] name = BASE_64.encode(ByteBuffer.allocate(12)
                .putInt((int) value.high())
                .putLong(value.low())
                .array());
        return ByteBuffer.allocate(head.length + TAG_LENGTH + 1 + name.length)
                .put(head)
                .put(tag(value), 0, TAG_LENGTH)
                .put((byte) '}')
                .put(name)
                .array();
    }

    /** A caller's Cluster slot. */
    static int slot(Digest caller) {
        return SlotHash.getSlot(Arrays.copyOf(tag(caller), TAG_LENGTH));
    }

    /** The bits of a caller that make its tag. */
    static long tagNumber(Digest caller) {
        return caller.high() >>> TAG_SHIFT;
    }

    /** A made-up caller with the given tag. */
    static Digest callerWithTag(long number) {
        return new Digest(number << TAG_SHIFT, 0);
    }

    private static byte[] tag(Digest digest) {
        long high = digest.high();
        return BASE_64.encode(new byte[] {(byte) (high >>> 56), (byte) (high >>> 48), (byte) (high >>> 40)});
    }
}
