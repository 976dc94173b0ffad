package dev.ratelimit;

import dev.ratelimit.store.Digest;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Who is counted: a kind, an id, and perhaps a plan or numbers of its own. Immutable. Usage belongs to the kind and
 * the id, so it survives a change of plan. The id reaches no store and no log.
 */
public final class Caller {

    /** The plan of a caller known only by its address. A policy need not declare it. */
    public static final String ANONYMOUS = "anonymous";

    record Own(String policy, String limit, Allowance allowance) {}

    private final String kind;
    private final String id;
    final @Nullable String plan;
    final List<Own> own;
    private @Nullable Digest digest;

    private Caller(String kind, String id, @Nullable String plan, List<Own> own) {
        this.kind = kind;
        this.id = id;
        this.plan = plan;
        this.own = own;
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
        return new Caller(Names.check("kind of caller", kind), id, null, List.of());
    }

    /** This caller on a plan, or on the default one for null. A policy that lacks the plan logs that, once. */
    public Caller withPlan(@Nullable String plan) {
        return new Caller(kind, id, plan == null ? null : Names.normalize(plan), own);
    }

    /**
     * This caller with numbers of its own for one limit, which win over its plan's. Numbers that do not fit the limit
     * are logged and ignored.
     */
    public Caller withAllowance(String policy, String limit, Allowance allowance) {
        List<Own> more = new ArrayList<>(own);
        more.add(0, new Own(Names.check("policy", policy), Names.check("limit", limit), allowance));
        return new Caller(kind, id, plan, List.copyOf(more));
    }

    /** The kind, in lower case. */
    public String kind() {
        return kind;
    }

    /** The id, as given. */
    public String id() {
        return id;
    }

    /** The plan that the caller was given, in lower case. */
    public Optional<String> plan() {
        return Optional.ofNullable(plan);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Caller that
                && kind.equals(that.kind)
                && id.equals(that.id)
                && Objects.equals(plan, that.plan)
                && own.equals(that.own);
    }

    @Override
    public int hashCode() {
        return Objects.hash(kind, id, plan, own);
    }

    /** Shows a hash in place of the id, which may be a secret. */
    @Override
    public String toString() {
        return kind + "#" + HexFormat.of().toHexDigits((int) (digest().high() >>> 32));
    }

    /** Computed at most once per thread; a race is harmless, as the value is immutable. */
    Digest digest() {
        Digest known = digest;
        if (known == null) {
            known = Digest.of(kind, id);
            digest = known;
        }
        return known;
    }
}
