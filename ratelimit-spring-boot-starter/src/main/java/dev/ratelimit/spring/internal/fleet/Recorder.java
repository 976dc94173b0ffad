package dev.ratelimit.spring.internal.fleet;

import dev.ratelimit.Caller;
import dev.ratelimit.Decision;
import dev.ratelimit.Outcome;
import dev.ratelimit.Usage;
import dev.ratelimit.internal.Naming;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;

/**
 * Counts decisions on the threads that make them, until they are drained. Thread-safe.
 *
 * <p>The counts are in stripes, and a thread takes the first one that is free, so threads wait neither for each other nor
 * for one that has lost its core. Digests are left to whoever drains.
 */
final class Recorder {
    private static final int MAX_STRIPES = 32;

    /** In case nobody drains. */
    private static final int MAX_MINUTES = 16;

    /** How many callers are kept for their names between two drains, besides the frequent ones. Twice that if notable. */
    private static final int NEWCOMERS = 8_192;

    /** A caller that a policy has begun to count, and whose item stays up to date until a trim drops it. */
    record Newcomer(String policy, FrequentItems.Item<SeenCaller> item) {}

    /** What one stripe has counted since it was last drained. */
    static final class Batch {
        final NavigableMap<Long, Tally<SeenCaller>> minutes = new TreeMap<>();
        final List<Newcomer> newcomers = new ArrayList<>();
        private long minute = Long.MIN_VALUE;
        private Tally<SeenCaller> current = new Tally<>();
        private int roomBeforeTrim = Tally.BUDGET;

        private Tally<SeenCaller> of(long wanted) {
            if (wanted != minute) {
                minute = wanted;
                current = minutes.computeIfAbsent(wanted, same -> new Tally<>());
                if (minutes.size() > MAX_MINUTES) {
                    minutes.pollFirstEntry();
                }
            }
            return current;
        }
    }

    @SuppressWarnings("unused") // The padding keeps the stripes' locks in cache lines of their own.
    private static final class Stripe extends AtomicBoolean {
        private static final long serialVersionUID = 1L;
        private long p1, p2, p3, p4, p5, p6, p7;
        private transient Batch batch = new Batch();

        boolean tryLock() {
            return !get() && compareAndSet(false, true);
        }

        void unlock() {
            setRelease(false);
        }
    }

    private final Stripe[] stripes;
    private final Naming naming;

    Recorder(Naming naming) {
        this.naming = naming;
        int count = Math.min(
                MAX_STRIPES, Integer.highestOneBit(4 * Runtime.getRuntime().availableProcessors()));
        this.stripes = Stream.generate(Stripe::new).limit(count).toArray(Stripe[]::new);
    }

    void record(Decision decision) {
        Stripe stripe = lockAny();
        try {
            long at = decision.usages().isEmpty()
                    ? 0
                    : decision.usages().get(0).decidedAt().toEpochMilli();
            for (int i = 0; i < decision.usages().size(); i++) {
                count(stripe.batch, decision, i, at);
            }
            if (stripe.batch.roomBeforeTrim <= 0) {
                int left = stripe.batch.minutes.values().stream()
                        .mapToInt(Tally::trim)
                        .sum();
                stripe.batch.roomBeforeTrim = Math.max(Tally.BUDGET, left);
            }
        } finally {
            stripe.unlock();
        }
    }

    List<Batch> drain() {
        List<Batch> batches = new ArrayList<>();
        for (Stripe stripe : stripes) {
            Batch empty = new Batch();
            while (!stripe.tryLock()) {
                letHoldersRun();
            }
            Batch full = stripe.batch;
            stripe.batch = empty;
            stripe.unlock();
            batches.add(full);
        }
        return batches;
    }

    @SuppressWarnings("deprecation") // Java 17 has no threadId().
    private Stripe lockAny() {
        int first = (int) Thread.currentThread().getId();
        while (true) {
            for (int i = 0; i < stripes.length; i++) {
                Stripe stripe = stripes[(first + i) & (stripes.length - 1)];
                if (stripe.tryLock()) {
                    return stripe;
                }
            }
            letHoldersRun();
        }
    }

    /** A stripe is held for nanoseconds, unless its holder has lost its core. */
    @SuppressWarnings("ThreadPriorityCheck")
    private static void letHoldersRun() {
        Thread.yield();
    }

    /** A request counts once for each policy, and there once for each caller, however many limits it meets. */
    @SuppressWarnings("ReferenceEquality") // Only a short cut.
    private void count(Batch batch, Decision decision, int index, long at) {
        List<Usage> usages = decision.usages();
        Usage usage = usages.get(index);
        String policy = usage.policy().name();
        Caller caller = usage.caller();
        boolean newPolicy = true;
        boolean newCaller = true;
        for (int i = index - 1; i >= 0 && newCaller; i--) {
            Usage earlier = usages.get(i);
            if (earlier.policy().name().equals(policy)) {
                if (earlier.caller() == caller) {
                    return;
                }
                newPolicy = false;
                newCaller = !earlier.caller().id().equals(caller.id())
                        || !earlier.caller().kind().equals(caller.kind());
            }
        }
        boolean refused = !decision.admitted() && refuses(policy, decision);
        Tally.Counts<SeenCaller> counts =
                batch.of(Math.floorDiv(at, Tally.MINUTE_MILLIS)).of(policy);
        if (newPolicy && (refused || decision.admitted())) {
            int step = (int) (Math.floorMod(at, Tally.MINUTE_MILLIS) / Tally.STEP_MILLIS);
            (refused ? counts.refused : counts.admitted)[step]++;
        }
        if (usage.limit().global()) {
            return;
        }
        boolean listed = usage.overridden() || usage.extra() > 0 || usage.ban().isPresent();
        SeenCaller seenCaller = new SeenCaller(caller, usage.limit().name(), at, listed, naming);
        FrequentItems.Item<SeenCaller> item =
                newCaller ? counts.busiest.add(seenCaller) : counts.busiest.get(seenCaller);
        if (item != null) {
            item.key = item.key.or(seenCaller);
        }
        if (newCaller && item != null && item.count == 1) {
            batch.roomBeforeTrim--;
            int room = NEWCOMERS / stripes.length;
            if (batch.newcomers.size() < room || (batch.newcomers.size() < 2 * room && seenCaller.isNotable())) {
                batch.newcomers.add(new Newcomer(policy, item));
            }
        }
        if (newCaller && refused && counts.mostRefused.add(seenCaller).count == 1) {
            batch.roomBeforeTrim--;
        }
    }

    /** A policy that had room for a request which another refused has neither admitted nor refused it. */
    private static boolean refuses(String policy, Decision decision) {
        if (decision.outcome() == Outcome.UNAVAILABLE) {
            return decision.refusedBy().orElseThrow().policy().name().equals(policy);
        }
        for (Usage usage : decision.usages()) {
            if (usage.refused() && usage.policy().name().equals(policy)) {
                return true;
            }
        }
        return false;
    }
}
