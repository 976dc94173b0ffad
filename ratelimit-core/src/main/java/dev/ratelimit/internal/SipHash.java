package dev.ratelimit.internal;

import static java.lang.Long.rotateLeft;

/** One run of SipHash-1-3, with 128 bits of output. Without its key, nobody can find texts that collide. */
final class SipHash {

    private long v0;
    private long v1;
    private long v2;
    private long v3;
    private long bytes;

    SipHash(long key0, long key1) {
        v0 = key0 ^ 0x736f6d6570736575L;
        v1 = key1 ^ 0x646f72616e646f6dL ^ 0xee;
        v2 = key0 ^ 0x6c7967656e657261L;
        v3 = key1 ^ 0x7465646279746573L;
    }

    /** Adds eight bytes, little-endian. */
    void add(long word) {
        v3 ^= word;
        round();
        v0 ^= word;
        bytes += Long.BYTES;
    }

    /** Adds a text in UTF-16LE, filled up with zeros to whole words. */
    void add(String text) {
        int i = 0;
        for (; i + 4 <= text.length(); i += 4) {
            add(text.charAt(i)
                    | (long) text.charAt(i + 1) << 16
                    | (long) text.charAt(i + 2) << 32
                    | (long) text.charAt(i + 3) << 48);
        }
        if (i < text.length()) {
            add(text.charAt(i)
                    | (i + 1 < text.length() ? (long) text.charAt(i + 1) << 16 : 0)
                    | (i + 2 < text.length() ? (long) text.charAt(i + 2) << 32 : 0));
        }
    }

    Digest finish() {
        add(bytes << 56);
        v2 ^= 0xee;
        long first = squeeze();
        v1 ^= 0xdd;
        return new Digest(first, squeeze());
    }

    private long squeeze() {
        round();
        round();
        round();
        return v0 ^ v1 ^ v2 ^ v3;
    }

    private void round() {
        v0 += v1;
        v2 += v3;
        v1 = rotateLeft(v1, 13) ^ v0;
        v3 = rotateLeft(v3, 16) ^ v2;
        v0 = rotateLeft(v0, 32) + v3;
        v2 += v1;
        v1 = rotateLeft(v1, 17) ^ v2;
        v3 = rotateLeft(v3, 21) ^ v0;
        v2 = rotateLeft(v2, 32);
    }
}
