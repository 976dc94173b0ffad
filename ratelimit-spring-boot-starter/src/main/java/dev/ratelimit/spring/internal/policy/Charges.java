package dev.ratelimit.spring.internal.policy;

import dev.ratelimit.Decision;
import dev.ratelimit.Permit;
import dev.ratelimit.spring.Costs;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.buffer.DataBuffer;

/** What one request or call has been charged, until it is settled. Decisions are added by one thread at a time. */
public final class Charges implements Costs {

    private final PolicySet policies;
    private volatile List<AppliedLimit> applied = List.of();
    private volatile @Nullable Permit permit;
    private volatile List<BodyCost> bodyCosts = List.of();
    private volatile boolean reported;
    private long admittedAt;

    public Charges(PolicySet policies) {
        this.policies = policies;
    }

    /** The limits of every decision so far. */
    public List<AppliedLimit> applied() {
        return applied;
    }

    public void record(ClaimList claims, Decision decision) {
        List<AppliedLimit> more = claims.applied(decision);
        more.addAll(0, applied);
        applied = more;
        Permit earlier = permit;
        if (decision.permit().needsSettlement()) {
            permit = earlier == null ? decision.permit() : earlier.and(decision.permit());
            admittedAt = policies.clock().millis();
            more.forEach(limit -> awaitBodyCost(limit.unit()));
        }
    }

    public boolean needsSettlement() {
        return permit != null;
    }

    /** Tells whether the application has reported a cost, or has no unit to report in. */
    public boolean knowsFinalCosts() {
        return reported
                || applied.stream()
                        .map(AppliedLimit::unit)
                        .allMatch(unit -> unit.finalCost() != null || Unit.BUILT_IN.contains(unit.name()));
    }

    public boolean counts(String unit) {
        Permit held = permit;
        return held != null && held.counts(unit);
    }

    /** Tells whether a final cost is in the response's body, which must then not be compressed. */
    public boolean readsResponseBody() {
        return !bodyCosts.isEmpty();
    }

    /** Tells whether the response's body must be passed to {@code observe}. */
    public boolean observesResponseBody() {
        return readsResponseBody() || counts(Unit.RESPONSE_BYTES);
    }

    /** Takes the next part of the response's body, and leaves the buffer's position as it is. */
    public void observe(ByteBuffer part) {
        if (counts(Unit.RESPONSE_BYTES)) {
            add(Unit.RESPONSE_BYTES, part.remaining());
        }
        for (BodyCost cost : bodyCosts) {
            long before = cost.total();
            cost.read(part);
            // Some backends state 0 until they know. A client that hung up then would pay nothing.
            if (cost.total() > 0 && cost.total() != before) {
                report(cost.unit.name(), cost.total());
            }
        }
    }

    public void observe(DataBuffer part) {
        if (observesResponseBody()) {
            try (DataBuffer.ByteBufferIterator pieces = part.readableByteBuffers()) {
                pieces.forEachRemaining(this::observe);
            }
        }
    }

    /** For a successful response, which should have stated its costs. */
    public void warnOfMissingBodyCosts() {
        for (BodyCost cost : bodyCosts) {
            if (cost.total() == 0 && !reported) {
                UserCode.warnOnce("A response ended with no number at " + cost.unit.finalCost()
                        + ", so its reservation stands. Unless the client hung up early, check the field's name");
            }
        }
    }

    @Override
    public void report(String unit, long total) {
        Permit held = permitFor(unit, total);
        if (held != null) {
            held.report(unit, total);
        }
    }

    @Override
    public void add(String unit, long more) {
        Permit held = permitFor(unit, more);
        if (held != null) {
            held.add(unit, more);
        }
    }

    /** Reports the final costs that come from a type of source. A value that is null is no report. */
    public void reportFrom(Source.Type type, Function<Source, @Nullable Object> values) {
        for (AppliedLimit limit : applied) {
            Source source = limit.unit().finalCost();
            Object value = source == null || source.type() != type ? null : values.apply(source);
            long total = value == null ? -1 : Unit.amount(value.toString());
            if (total >= 0) {
                report(limit.unit().name(), total);
            } else if (value != null) {
                UserCode.warnOnce(
                        "The final cost from " + source + " is not a whole number, so the reservation stands");
            }
        }
    }

    /** Makes the refunds, charges the final costs and frees the slots. Only the first call has an effect. */
    public CompletableFuture<Void> settle(Predicate<AppliedLimit> refunded) {
        Permit held = permit;
        if (held == null) {
            return CompletableFuture.completedFuture(null);
        }
        if (held.counts(Unit.MILLISECONDS)) {
            held.report(Unit.MILLISECONDS, Math.max(0, policies.clock().millis() - admittedAt));
        }
        return held.settle(
                usage -> applied.stream().anyMatch(limit -> limit.usage().equals(usage) && refunded.test(limit)));
    }

    public CompletableFuture<Void> releaseSlots() {
        Permit held = permit;
        return held == null ? CompletableFuture.completedFuture(null) : held.releaseSlots();
    }

    private void awaitBodyCost(Unit unit) {
        Source source = unit.finalCost();
        if (source != null
                && source.type() == Source.Type.RESPONSE_BODY
                && counts(unit.name())
                && bodyCosts.stream().noneMatch(cost -> cost.unit.equals(unit))) {
            bodyCosts = Stream.concat(bodyCosts.stream(), Stream.of(new BodyCost(unit, source.name())))
                    .toList();
        }
    }

    /** An exempt caller, or an unlimited plan, has nothing to report to. A unit that no policy has is a mistake. */
    private @Nullable Permit permitFor(String unit, long amount) {
        if (amount < 0) {
            throw new IllegalArgumentException("A cost cannot be negative: " + amount);
        }
        if (counts(unit)) {
            if (!Unit.BUILT_IN.contains(unit)) {
                reported = true;
            }
            return permit;
        }
        if (policies.enabled() && !policies.takesReportsOf(unit)) {
            UserCode.warnOnce("A cost is reported in '" + unit
                    + "', which no limit counts. Correct the name, or declare it under a policy's 'units'");
        }
        return null;
    }
}
