package dev.ratelimit;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toUnmodifiableSet;

import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Naming;
import dev.ratelimit.store.Store;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Who is counted: a kind, an id, and perhaps a plan, numbers and a billing anchor of its own. Immutable. Usage
 * belongs to the kind and the id, so it survives a change of plan. The id reaches no store and no log.
 */
public final class Caller {

    /** The plan of a caller known only by its address. A policy need not declare it. */
    public static final String ANONYMOUS = "anonymous";

    /** All callers together: whom a {@linkplain Limit.Builder#global global} limit counts. */
    public static final Caller EVERYONE = of("global", "all");

    static {
        // Its copies then need not compute them.
        EVERYONE.digest();
        EVERYONE.digestInProcess();
    }

    private static final int MAX_PARTS = 16;

    private static final Instant FIRST_ANCHOR = Instant.parse("1900-01-01T00:00:00Z");
    private static final Instant LAST_ANCHOR = Instant.parse("2999-12-31T23:59:59Z");

    record Own(String policy, String limit, Allowance allowance) {}

    private final String kind;
    private final String id;
    final @Nullable String plan;
    final List<Own> own;
    final @Nullable ZonedDateTime anchor;

    /** Empty unless it combines several. */
    private final List<Caller> parts;

    private @Nullable Digest digest;
    private @Nullable Digest digestInProcess;

    private Caller(String kind, String id, List<Caller> parts) {
        this.kind = kind;
        this.id = id;
        this.parts = parts;
        this.plan = null;
        this.own = List.of();
        this.anchor = null;
    }

    private Caller(Caller key, @Nullable String plan, List<Own> own, @Nullable ZonedDateTime anchor) {
        this.kind = key.kind;
        this.id = key.id;
        this.parts = key.parts;
        this.digest = key.digest;
        this.digestInProcess = key.digestInProcess;
        this.plan = plan;
        this.own = own;
        this.anchor = anchor;
    }

    /**
     * A caller on the default plan. Ids of different kinds never collide.
     *
     * @param kind a short name, such as {@code account}
     * @param id any text that is not empty, compared exactly
     * @throws IllegalArgumentException if the kind is not a usable name, or the id is empty
     */
    public static Caller of(String kind, String id) {
        if (id.isEmpty()) {
            throw new IllegalArgumentException("A caller's id must not be empty");
        }
        return new Caller(Names.check("kind of caller", kind), id, List.of());
    }

    /**
     * A caller whose id is not at hand, as in a list. It can be looked up, reset, overridden and banned on the store that
     * the digest is from. Its {@link #id()} is only a placeholder.
     *
     * @param kind as {@link #kind()} gives it, also for a combination
     * @param digest as {@link Overrides#digestOf} gives it
     * @throws IllegalArgumentException if the kind is not usable
     * @hidden
     */
    public static Caller ofDigest(String kind, Digest digest) {
        Caller caller = combining(Stream.of(kind.split("\\+", MAX_PARTS + 1))
                .map(part -> of(part, "#" + digest.hex()))
                .toList());
        if (caller.kind.equals(EVERYONE.kind)) {
            return EVERYONE;
        }
        caller.digest = digest;
        caller.digestInProcess = digest;
        return caller;
    }

    /**
     * A caller for one combination, such as an account and a model. Parts never run together: ("a", "bc") is not ("ab",
     * "c"). It has the plan, the numbers and the anchor of its first part. One part is itself.
     *
     * @throws IllegalArgumentException unless there are 1 to 16 parts
     */
    public static Caller combining(List<Caller> parts) {
        if (parts.size() == 1) {
            return parts.get(0);
        }
        List<Caller> all = parts.stream().flatMap(part -> part.parts().stream()).toList();
        if (all.isEmpty() || all.size() > MAX_PARTS) {
            throw new IllegalArgumentException("A caller combines 1 to " + MAX_PARTS + " parts, not " + all.size());
        }
        // No plain kind has a plus.
        String kind = all.stream().map(Caller::kind).collect(joining("+"));
        String id = all.stream()
                .map(part -> part.id.replace("\\", "\\\\").replace("+", "\\+"))
                .collect(joining("+"));
        return parts.get(0).countedAs(new Caller(kind, id, all));
    }

    /** The key's kind and id, with this caller's plan, numbers and billing anchor. */
    public Caller countedAs(Caller key) {
        return new Caller(key, plan, own, anchor);
    }

    /** This caller on a plan, or on the default one for null. A policy that lacks the plan logs that, once. */
    public Caller withPlan(@Nullable String plan) {
        return new Caller(this, plan == null ? null : Names.normalize(plan), own, anchor);
    }

    /**
     * This caller with numbers of its own for one limit, which win over its plan's. Numbers that do not fit the limit
     * are logged and ignored.
     */
    public Caller withAllowance(String policy, String limit, Allowance allowance) {
        List<Own> more = new ArrayList<>(own);
        more.add(0, new Own(Names.check("policy", policy), Names.check("limit", limit), allowance));
        return new Caller(this, plan, List.copyOf(more), anchor);
    }

    /**
     * This caller with quotas that renew from an instant of its own, at that instant's local time in the zone. A month
     * that lacks the day renews on its last. If the anchor changes, the usage so far stays counted at least until the
     * renewal that was due.
     *
     * @throws IllegalArgumentException if the instant is not from the years 1900 to 2999
     */
    public Caller withBillingAnchor(Instant anchor, ZoneId zone) {
        if (anchor.isBefore(FIRST_ANCHOR) || anchor.isAfter(LAST_ANCHOR)) {
            throw new IllegalArgumentException("A billing anchor must be from the years 1900 to 2999, not " + anchor);
        }
        return new Caller(this, plan, own, anchor.atZone(zone));
    }

    /** The same as {@link #withBillingAnchor(Instant, ZoneId)}. */
    public Caller withBillingAnchor(ZonedDateTime anchor) {
        return withBillingAnchor(anchor.toInstant(), anchor.getZone());
    }

    /** The kind, in lower case. A combination has its parts' kinds, joined by {@code +}. */
    public String kind() {
        return kind;
    }

    /** The id, as given. A combination has its parts' ids, escaped and joined by {@code +}. */
    public String id() {
        return id;
    }

    /**
     * Tells whether it comes from {@link #ofDigest}, so that its id means nothing.
     *
     * @hidden
     */
    public boolean isOnlyDigest() {
        Digest known = digest;
        return known != null && known.equals(digestInProcess);
    }

    /** The plan that the caller was given, in lower case. */
    public Optional<String> plan() {
        return Optional.ofNullable(plan);
    }

    /** The callers that this one combines, or itself alone. */
    public List<Caller> parts() {
        return parts.isEmpty() ? List.of(this) : parts;
    }

    /** The instant and the zone from which this caller's quotas renew. */
    public Optional<ZonedDateTime> billingAnchor() {
        return Optional.ofNullable(anchor);
    }

    /**
     * The names of the policies for which this caller has numbers of its own.
     *
     * @hidden
     */
    public Set<String> policiesWithAllowances() {
        return own.isEmpty() ? Set.of() : own.stream().map(Own::policy).collect(toUnmodifiableSet());
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Caller that
                && kind.equals(that.kind)
                && id.equals(that.id)
                && Objects.equals(plan, that.plan)
                && own.equals(that.own)
                && Objects.equals(anchor, that.anchor);
    }

    @Override
    public int hashCode() {
        return Objects.hash(kind, id, plan, own, anchor);
    }

    /** Shows a hash in place of the id, which may be a secret. */
    @Override
    public String toString() {
        return kind + "#" + HexFormat.of().toHexDigits((int) (digest().high() >>> 32));
    }

    /** Whom a limit counts for this caller. Everyone shares one calendar, so the anchor does not come along. */
    Caller on(Limit limit) {
        return limit.global() ? new Caller(EVERYONE, plan, own, null) : this;
    }

    boolean isCombined() {
        return !parts.isEmpty();
    }

    /** Tells whether the two are counted as one. */
    boolean sharesUsageWith(Caller other) {
        return id.equals(other.id) && kind.equals(other.kind);
    }

    /** What a store knows this caller by. Computed at most once per thread; a race is harmless, as it is immutable. */
    Digest digest(Store store) {
        return digest(store.naming());
    }

    /**
     * What a store of this naming knows the caller by.
     *
     * @hidden
     */
    public Digest digest(Naming naming) {
        if (naming == Naming.IN_PROCESS) {
            return digestInProcess();
        }
        Digest shared = digest();
        return naming == Naming.SHARED ? shared : new Digest(shared.high(), shared.low(), digestInProcess());
    }

    private Digest digestInProcess() {
        Digest known = digestInProcess;
        if (known == null) {
            known = Digest.inProcess(kind, id);
            digestInProcess = known;
        }
        return known;
    }

    private Digest digest() {
        Digest known = digest;
        if (known == null) {
            known = Digest.of(kind, id);
            digest = known;
        }
        return known;
    }
}
