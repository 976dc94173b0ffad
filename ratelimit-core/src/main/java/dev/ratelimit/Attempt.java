package dev.ratelimit;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Meter;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.internal.Verdict;
import dev.ratelimit.store.Store;
import java.nio.IntBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The claims of one decision as operations for a store, and the store's readings as a decision. Immutable. */
final class Attempt {

    /** A holder must be exact as a double. */
    private static final long MAX_HOLDER = 1L << 53;

    private static final int NONE = -1;

    /** For each claim, the places in {@link #operations} of its charge, its pending charge and its pause. */
    private static final int CHARGE = 0, PENDING = 1, PAUSE = 2, PLACES = 3;

    final Claim[] claims;
    final List<Operation> operations;
    private final int[] places;

    /** The best that the store can say. What cannot be charged, because another cost can never fit, is only read. */
    private final Verdict best;

    Attempt(Claim[] claims, Store store) {
        checkDistinct(claims);
        this.claims = claims;
        this.places = new int[PLACES * claims.length];
        List<Operation> asked = new ArrayList<>(claims.length);
        // A banned caller's request does not reach the store.
        boolean banned = isBanned(claims);
        Verdict possible = banned ? Verdict.REFUSED : Verdict.ADMITTED;
        for (int i = 0; i < claims.length; i++) {
            Claim claim = claims[i];
            if (possible.charges(claim.action) && (claim.neverFits() || claim.ban() != null)) {
                possible = claim.action == Action.ENFORCE ? Verdict.REFUSED : Verdict.SHADOW_REFUSED;
            }
            Meter meter = banned || claim.ban() != null ? null : claim.compiled.meter;
            boolean enforced = claim.action == Action.ENFORCE && !banned;
            places[PLACES * i + CHARGE] = add(asked, claim, meter, store);
            places[PLACES * i + PENDING] =
                    enforced && meter != null ? add(asked, claim, claim.compiled.pending(), store) : NONE;
            places[PLACES * i + PAUSE] = enforced ? addPause(asked, claim, store) : NONE;
        }
        this.best = possible;
        this.operations = best.restrict(asked);
    }

    /** Tells whether a claim that comes alone is one charge, with nothing to wait for or to settle. Most are. */
    static boolean isPlain(Claim claim) {
        return claim.action.charges()
                && claim.compiled.meter != null
                && claim.ban() == null
                && claim.policy.pause == null
                && !claim.compiled.limit.settles()
                && !claim.neverFits();
    }

    /** Decides a {@linkplain #isPlain plain} claim without an attempt's lists, which cost as much as the rest in memory. */
    static Decision decidePlain(Claim claim, Store store) {
        Operation operation = operation(claim, requireNonNull(claim.compiled.meter), store);
        Reading reading = store.applyAndWait(operation);
        boolean charged = Verdict.of(operation, reading).charges(claim.action);
        Usage usage = new Usage(claim, reading, reading.time(), charged, null, 0);
        return new Decision(outcome(operation, reading), List.of(usage), Permit.NONE, List.of());
    }

    /** Tells whether an enforced limit can never admit its cost, or its caller is banned. */
    boolean neverFits() {
        return best == Verdict.REFUSED;
    }

    Claim[] originalClaims() {
        return Arrays.stream(claims).map(Claim::original).toArray(Claim[]::new);
    }

    /** Tells whether an override or a ban has come or gone since it was made. */
    boolean isOutdated(OverrideIndex overrides) {
        return Arrays.stream(claims).anyMatch(claim -> {
            Claim now = overrides.apply(claim.original());
            return !Objects.equals(now.ban(), claim.ban()) || !Objects.equals(now.compiled.meter, claim.compiled.meter);
        });
    }

    boolean canWait() {
        return !neverFits() && !operations.isEmpty();
    }

    boolean spends() {
        for (Claim claim : claims) {
            if (claim.action.charges()) {
                return true;
            }
        }
        return false;
    }

    boolean awaitsRefunds() {
        for (int i = 0; i < claims.length; i++) {
            if (pendingOf(i) >= 0) {
                return true;
            }
        }
        return false;
    }

    /** The place of a claim's operation; negative if it has nothing to count. */
    int chargeOf(int claim) {
        return places[PLACES * claim + CHARGE];
    }

    /** The place of the operation that counts a claim as not yet settled; negative unless it awaits refunds. */
    int pendingOf(int claim) {
        return places[PLACES * claim + PENDING];
    }

    /** The place of the operation that checks a claim's pause; negative unless it obeys pauses. */
    int pauseOf(int claim) {
        return places[PLACES * claim + PAUSE];
    }

    int firstPause() {
        return IntStream.range(0, claims.length)
                .map(this::pauseOf)
                .filter(place -> place >= 0)
                .findFirst()
                .orElseThrow();
    }

    /** Is equal for attempts whose claims have their operations in the same places. */
    Object layout() {
        return IntBuffer.wrap(places);
    }

    /** The enforced claim whose limit has the longest wait; negative if none has any. */
    int bottleneck(List<Reading> readings) {
        int bottleneck = NONE;
        long longest = 0;
        for (int i = 0; i < claims.length; i++) {
            long wait = chargeOf(i) < 0 ? 0 : readings.get(chargeOf(i)).waitMillis();
            if (wait > longest && claims[i].action == Action.ENFORCE) {
                bottleneck = i;
                longest = wait;
            }
        }
        return bottleneck;
    }

    Outcome outcome(List<Reading> readings) {
        if (neverFits()) {
            return Outcome.REFUSED;
        }
        Outcome outcome = Outcome.ADMITTED;
        for (int i = 0; i < operations.size() && outcome != Outcome.UNAVAILABLE; i++) {
            Outcome own = outcome(operations.get(i), readings.get(i));
            outcome = own == Outcome.ADMITTED ? outcome : own;
        }
        return outcome;
    }

    /** Call it once for a set of readings, since it opens the permit. */
    Decision decision(List<Reading> readings, Store store, Settlements settlements) {
        Verdict verdict = Verdict.of(operations, readings);
        Usage[] usages = new Usage[claims.length];
        List<Charge> charges = null;
        for (int i = 0; i < claims.length; i++) {
            int place = chargeOf(i);
            Reading reading = place < 0 ? null : readings.get(place);
            boolean charged =
                    place >= 0 && verdict.charges(operations.get(place).action());
            if (charged && claims[i].compiled.limit.settles()) {
                Operation confirmation = pendingOf(i) < 0 ? null : undo(pendingOf(i), readings);
                Charge charge = settlements.open(claims[i], operations.get(place), readings.get(place), confirmation);
                charges = charges == null ? new ArrayList<>(claims.length) : charges;
                charges.add(charge);
                usages[i] = charge.usage;
            } else {
                long paused = pauseOf(i) < 0 ? 0 : readings.get(pauseOf(i)).waitMillis();
                long time = reading == null ? store.millis() : reading.time();
                usages[i] = new Usage(claims[i], reading, time, charged, null, paused);
            }
        }
        return new Decision(
                outcome(readings),
                usages.length == 1 ? List.of(usages[0]) : Collections.unmodifiableList(Arrays.asList(usages)),
                charges == null ? Permit.NONE : new Permit(charges),
                List.of());
    }

    private Operation undo(int place, List<Reading> readings) {
        return operations.get(place).undo(readings.get(place));
    }

    private static Outcome outcome(Operation operation, Reading reading) {
        if (Verdict.of(operation, reading) != Verdict.REFUSED) {
            return Outcome.ADMITTED;
        }
        return reading.source() == Reading.Source.NONE ? Outcome.UNAVAILABLE : Outcome.REFUSED;
    }

    private static int add(List<Operation> operations, Claim claim, @Nullable Meter meter, Store store) {
        if (meter == null) {
            return NONE;
        }
        operations.add(operation(claim, meter, store));
        return operations.size() - 1;
    }

    private static Operation operation(Claim claim, Meter meter, Store store) {
        long holder = meter.algorithm() == Algorithm.CONCURRENCY
                ? ThreadLocalRandom.current().nextLong(1, MAX_HOLDER)
                : 0;
        long amount = Math.min(claim.cost, meter.size());
        return new Operation(claim.action, meter, claim.counted.digest(store), amount, null, holder, null);
    }

    private static int addPause(List<Operation> operations, Claim claim, Store store) {
        Meter pause = claim.policy.pause;
        if (pause == null) {
            return NONE;
        }
        Operation check = new Operation(
                Action.ENFORCE, pause, claim.policy.pausedAs(claim.caller).digest(store), 0);
        if (!operations.contains(check)) {
            operations.add(check);
        }
        return operations.indexOf(check);
    }

    private static boolean isBanned(Claim[] claims) {
        for (Claim claim : claims) {
            if (claim.ban() != null && claim.action == Action.ENFORCE) {
                return true;
            }
        }
        return false;
    }

    private static void checkDistinct(Claim[] claims) {
        if (claims.length > RateLimiter.MAX_CLAIMS) {
            throw new IllegalArgumentException(
                    "A decision has at most " + RateLimiter.MAX_CLAIMS + " claims, not " + claims.length);
        }
        for (int i = 1; i < claims.length; i++) {
            Claim claim = claims[i];
            for (int j = 0; j < i; j++) {
                if (claim.compiled
                                .anyMeter()
                                .identity()
                                .equals(claims[j].compiled.anyMeter().identity())
                        && claim.counted.sharesUsageWith(claims[j].counted)
                        && claim.ban() == null
                        && claims[j].ban() == null) {
                    throw new IllegalArgumentException(
                            "Two claims name the limit '%s' of the policy '%s' for one caller. Add their costs"
                                    .formatted(claim.compiled.limit.name(), claim.policy.name()));
                }
            }
        }
    }
}
