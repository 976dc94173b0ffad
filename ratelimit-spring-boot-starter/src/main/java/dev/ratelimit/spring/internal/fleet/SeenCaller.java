package dev.ratelimit.spring.internal.fleet;

import dev.ratelimit.Caller;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Naming;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A caller, as one limit saw it. Those of one kind and id are equal. A long id is cut short, so that no client
 * decides how much memory they take.
 */
final class SeenCaller implements Comparable<SeenCaller> {
    private static final int MAX_ID_LENGTH = 256;

    /** With its plan, numbers and anchor. */
    final Caller caller;

    final String limit;
    final long at;

    /** Whether an override, a top-up or a ban names it. */
    final boolean listed;

    /** Null unless the id is cut short. */
    private final @Nullable Digest digest;

    SeenCaller(Caller caller, String limit, long at, boolean listed, Naming naming) {
        boolean whole = caller.id().length() <= MAX_ID_LENGTH && !caller.isOnlyDigest();
        this.digest = whole ? null : caller.digest(naming);
        this.caller = whole ? caller : caller.countedAs(shortened(caller));
        this.limit = limit;
        this.at = at;
        this.listed = listed;
    }

    CallerKey key(Naming naming) {
        return new CallerKey(caller.kind(), digest != null ? digest : caller.digest(naming));
    }

    boolean hasWholeId() {
        return digest == null;
    }

    /** Tells whether the application said more of the caller than who it is. */
    boolean hasTerms() {
        return caller.plan().isPresent()
                || caller.billingAnchor().isPresent()
                || !caller.policiesWithAllowances().isEmpty();
    }

    /** Tells whether support is likely to ask about the caller, so that a flood of strangers must not push it out. */
    boolean isNotable() {
        return listed || (hasTerms() && !Caller.ANONYMOUS.equals(caller.plan().orElse(null)));
    }

    /** The later of the two. But a limit that does not ask for the caller's plan does not show that it has none. */
    SeenCaller or(SeenCaller other) {
        SeenCaller later = other.at >= at ? other : this;
        SeenCaller earlier = other.at >= at ? this : other;
        return later.limit.equals(earlier.limit) || later.hasTerms() || !earlier.hasTerms() ? later : earlier;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof SeenCaller that
                && caller.id().equals(that.caller.id())
                && caller.kind().equals(that.caller.kind())
                && Objects.equals(digest, that.digest);
    }

    @Override
    public int hashCode() {
        return digest != null ? digest.hashCode() : caller.id().hashCode();
    }

    /** Keeps a hash table fast even if someone searches out ids whose hash codes collide. */
    @Override
    public int compareTo(SeenCaller other) {
        return caller.id().compareTo(other.caller.id());
    }

    /** The two ends of each part. */
    private static Caller shortened(Caller caller) {
        int end = MAX_ID_LENGTH / caller.parts().size() / 2;
        return Caller.combining(caller.parts().stream()
                .map(part -> {
                    String id = part.id();
                    return Caller.of(
                            part.kind(),
                            id.length() <= 2 * end ? id : id.substring(0, end) + "…" + id.substring(id.length() - end));
                })
                .toList());
    }
}
