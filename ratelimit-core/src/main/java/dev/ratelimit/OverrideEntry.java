package dev.ratelimit;

import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.SharedTable;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** One override, top-up or ban, as it is stored: with its caller's kind and digest, and not the id. Thread-safe. */
public final class OverrideEntry {
    /** What an entry does. */
    public enum Type {
        /** Replaces the caller's numbers for one limit. */
        NUMBERS,
        /** Adds to a quota, for the period in which it was made. */
        EXTRA,
        /** Refuses the caller on a whole policy. */
        BAN,
        /** The same, started by a {@link BanTrigger}. */
        BAN_BY_RULE
    }

    /** What these numbers came to when they were last laid over a caller's others. */
    record Compiled(CompiledLimit base, CompiledLimit result) {}

    /** By their numbers in the stored format. */
    private static final List<Type> TYPES = List.of(Type.NUMBERS, Type.EXTRA, Type.BAN, Type.BAN_BY_RULE);

    final Digest key;
    final long sinceMillis;

    /** When its row expires. A top-up's outlasts the longest period, since its caller's billing anchor is not known. */
    final long expiresAt;

    /** Empty for a ban. */
    final String limit;

    final @Nullable Allowance numbers;

    /** For a top-up, the period's end by the best that is known of the caller; otherwise {@link #expiresAt}. */
    volatile long endsAt;

    /** A race only compiles it twice. */
    @Nullable
    Compiled compiled;

    private final Type type;
    private final Digest caller;
    private final String policy;
    private final String callerKind;
    private final String by;
    private final String note;
    private final long extra;

    /** Throws if the row is damaged, or of a later release's type. */
    OverrideEntry(SharedTable.Row row) throws IOException {
        DataInputStream input = new DataInputStream(new ByteArrayInputStream(row.value()));
        int typeNumber = input.readUnsignedByte();
        if (typeNumber >= TYPES.size()) {
            throw new IOException("unknown type " + typeNumber);
        }
        key = row.key();
        expiresAt = row.expiresAt();
        type = TYPES.get(typeNumber);
        caller = new Digest(input.readLong(), input.readLong());
        sinceMillis = input.readLong();
        // Thousands of entries share a few of each.
        policy = input.readUTF().intern();
        limit = input.readUTF().intern();
        callerKind = input.readUTF().intern();
        by = input.readUTF().intern();
        note = input.readUTF().intern();
        numbers = type == Type.NUMBERS ? Allowance.readFrom(input) : null;
        extra = type == Type.EXTRA ? input.readLong() : 0;
        endsAt = type == Type.EXTRA ? input.readLong() : expiresAt;
    }

    /** The row that a change becomes. It replaces that of an earlier change of the same thing, unless it is a top-up. */
    static SharedTable.Row rowOf(OverrideChange change, Digest caller, String by, long now) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream(128);
        try (DataOutputStream output = new DataOutputStream(bytes)) {
            output.writeByte(TYPES.indexOf(change.type));
            output.writeLong(caller.high());
            output.writeLong(caller.low());
            output.writeLong(now);
            for (String text :
                    new String[] {change.policy.name(), change.limit, change.caller.kind(), by, change.note}) {
                output.writeUTF(text);
            }
            if (change.numbers != null) {
                change.numbers.writeTo(output);
            } else if (change.type == Type.EXTRA) {
                output.writeLong(change.extra);
                output.writeLong(change.periodEnd(now));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        String which = change.type == Type.EXTRA ? UUID.randomUUID().toString() : change.type.name();
        return new SharedTable.Row(
                Digest.of(caller.hex(), change.policy.name(), change.limit, which),
                bytes.toByteArray(),
                change.expiry(now));
    }

    /** For a row that was just made. */
    static OverrideEntry of(SharedTable.Row row) {
        try {
            return new OverrideEntry(row);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Names it for {@link Overrides#find}: 32 hexadecimal digits. */
    public String id() {
        return key.hex();
    }

    /** What it does. */
    public Type type() {
        return type;
    }

    /** Tells whether it is a ban, by hand or by rule. */
    public boolean isBan() {
        return type == Type.BAN || type == Type.BAN_BY_RULE;
    }

    /** The policy's name. */
    public String policy() {
        return policy;
    }

    /** The limit's name; empty for a ban. */
    public Optional<String> limit() {
        return isBan() ? Optional.empty() : Optional.of(limit);
    }

    /** The caller's {@linkplain Caller#kind() kind}. */
    public String callerKind() {
        return callerKind;
    }

    /**
     * The caller, to look up, reset, override or ban on the same store. Its {@linkplain Caller#id() id} is only a
     * placeholder, since the store does not have the real one.
     */
    public Caller caller() {
        return Caller.ofDigest(callerKind, caller);
    }

    /**
     * The caller, as {@link Overrides#digestOf} gives it.
     *
     * @hidden
     */
    public Digest callerDigest() {
        return caller;
    }

    /** The numbers, as they were given; empty for a top-up and a ban. */
    public Optional<Allowance> allowance() {
        return Optional.ofNullable(numbers);
    }

    /** What a top-up adds; otherwise 0. */
    public long extra() {
        return extra;
    }

    /** When it was made, on the store's clock. */
    public Instant since() {
        return Instant.ofEpochMilli(sinceMillis);
    }

    /** When it ends; empty if it lasts until it is removed. */
    public Optional<Instant> until() {
        long end = endsAt;
        return end == SharedTable.NEVER ? Optional.empty() : Optional.of(Instant.ofEpochMilli(end));
    }

    /** The note, or an empty text. */
    public String note() {
        return note;
    }

    /** Who made it; {@code rule} for a ban by rule. */
    public String by() {
        return by;
    }

    /** Tells why it has no effect on its policy as that is now. Empty if it has. */
    public Optional<String> problemWith(Policy current) {
        try {
            if (!isBan()) {
                OverrideChange.checkFit(current.compiled(limit), numbers, callerKind.equals(Caller.EVERYONE.kind()));
            }
            return Optional.empty();
        } catch (IllegalArgumentException e) {
            return Optional.of(String.valueOf(e.getMessage()));
        }
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof OverrideEntry that && key.equals(that.key) && sinceMillis == that.sinceMillis;
    }

    @Override
    public int hashCode() {
        return key.hashCode();
    }

    /** Leaves the note out, which may name the caller. */
    @Override
    public String toString() {
        String what = isBan()
                ? "ban on " + policy
                : policy + "." + limit + ": " + (numbers == null ? extra + " extra" : numbers);
        return what + " for " + callerKind + "#" + caller.hex().substring(0, 8)
                + until().map(end -> " until " + end).orElse("");
    }
}
