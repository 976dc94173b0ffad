package dev.ratelimit.internal;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.security.SecureRandom;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/**
 * A hash of 128 bits. Stores see callers only in this form, since an id may be secret, huge, or full of
 * characters that mean something to Redis.
 *
 * @param twin the same caller's {@link #inProcess} digest, under {@link Naming#BOTH}. It has no part in equality
 */
public record Digest(long high, long low, @Nullable Digest twin) implements Comparable<Digest> {

    private static final MessageDigest SHA_256 = sha256();
    private static final long SECRET_HIGH = new SecureRandom().nextLong();
    private static final long SECRET_LOW = new SecureRandom().nextLong();

    public Digest(long high, long low) {
        this(high, low, null);
    }

    /** The start of the SHA-256 of each part's length in bytes, as four bytes, and then its text in UTF-16BE. */
    public static Digest of(String... parts) {
        int length = 0;
        for (String part : parts) {
            length += Integer.BYTES + Character.BYTES * part.length();
        }
        ByteBuffer input = ByteBuffer.allocate(length);
        for (String part : parts) {
            input.putInt(Character.BYTES * part.length());
            // By hand: an encoder would replace every unpaired surrogate with one character, and so merge ids.
            for (int i = 0; i < part.length(); i++) {
                input.putChar(part.charAt(i));
            }
        }
        ByteBuffer hash = ByteBuffer.wrap(copy().digest(input.array()));
        return new Digest(hash.getLong(), hash.getLong());
    }

    /** A cheaper digest, which is keyed with a random secret, and so means nothing outside this process. */
    public static Digest inProcess(String kind, String id) {
        SipHash hash = new SipHash(SECRET_HIGH, SECRET_LOW);
        hash.add(((long) kind.length() << Integer.SIZE) | id.length());
        hash.add(kind);
        hash.add(id);
        return hash.finish();
    }

    /**
     * Reads the form that {@link #hex()} gives.
     *
     * @throws IllegalArgumentException if the text is anything else
     */
    public static Digest ofHex(String text) {
        if (text.length() != 32 || !text.chars().allMatch(HexFormat::isHexDigit)) {
            throw new IllegalArgumentException("A digest is 32 hexadecimal digits");
        }
        return new Digest(HexFormat.fromHexDigitsToLong(text, 0, 16), HexFormat.fromHexDigitsToLong(text, 16, 32));
    }

    /** As 32 hexadecimal digits. */
    public String hex() {
        return HexFormat.of().toHexDigits(high) + HexFormat.of().toHexDigits(low);
    }

    /** Mixes a scope in. The first 32 bits stay, so that all of a caller's keys can share a Redis Cluster slot. */
    public Digest within(Digest scope) {
        return new Digest(high ^ (scope.high & 0xFFFF_FFFFL), low ^ scope.low);
    }

    @Override
    public int hashCode() {
        return (int) low;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Digest that && low == that.low && high == that.high;
    }

    /** Keeps a hash table fast even if someone searches out ids whose hash codes collide. */
    @Override
    public int compareTo(Digest other) {
        return high != other.high ? Long.compare(high, other.high) : Long.compare(low, other.low);
    }

    private static MessageDigest copy() {
        try {
            return (MessageDigest) SHA_256.clone();
        } catch (CloneNotSupportedException e) {
            return sha256();
        }
    }

    private static MessageDigest sha256() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }
}
