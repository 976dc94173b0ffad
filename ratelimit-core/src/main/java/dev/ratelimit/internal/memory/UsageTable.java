package dev.ratelimit.internal.memory;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Meter;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.internal.Ticket;
import dev.ratelimit.internal.Verdict;
import java.time.InstantSource;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Applies operations to usage in memory, as {@code decide.lua} does in Redis. Thread-safe. It takes only monitors, and
 * briefly, so it may run on an event loop.
 *
 * <p>A shard's monitor guards which entries it has, and a usage's monitor guards its numbers. A lone charge of usage that
 * is known takes only the second, so that cores share no memory but that caller's. All else takes the shards' monitors
 * first, in ascending order, and so cannot deadlock.
 */
public final class UsageTable {

    private static final long MIN_BYTES = 1L << 20;

    /** Small enough to sweep in under a millisecond, and large enough that chance fills all shards alike. */
    private static final long SHARD_BYTES = 256L << 10;

    private static final int MAX_SHARDS = 1 << 12;

    private final InstantSource clock;
    private final Shard.Bound bound;
    private final Shard[] shards;

    public UsageTable(InstantSource clock, long maxBytes, Runnable onFirstForgotten) {
        if (maxBytes < MIN_BYTES) {
            throw new IllegalArgumentException("the memory bound must be at least 1 MB, not " + maxBytes + " bytes");
        }
        this.clock = clock;
        this.shards = new Shard[(int) Math.min(Long.highestOneBit(maxBytes / SHARD_BYTES), MAX_SHARDS)];
        this.bound = new Shard.Bound(maxBytes, shards.length, onFirstForgotten);
        Arrays.setAll(shards, i -> new Shard(bound));
    }

    public long forgotten() {
        return bound.forgotten.get();
    }

    public List<Reading> apply(List<Operation> operations) {
        return operations.size() == 1 ? List.of(apply(operations.get(0))) : lockAndApply(operations, -1);
    }

    /** Takes another store's readings as the usage here, unless it has reported something later. */
    void mirror(List<Operation> operations, List<Reading> readings) {
        Verdict verdict = Verdict.of(operations, readings);
        for (int i = 0; i < operations.size(); i++) {
            Operation operation = operations.get(i);
            if (operation.action() != Action.QUEUE && operation.action() != Action.LEAVE) {
                Shard shard = shardOf(operation);
                synchronized (shard) {
                    mirror(shard, operation, readings.get(i), verdict.charges(operation.action()));
                }
            }
        }
    }

    private static void mirror(Shard shard, Operation operation, Reading reading, boolean charged) {
        shard.tidy(reading.time());
        Digest key = operation.identity();
        if (operation.action() == Action.RESET) {
            shard.remove(key);
        }
        UsageState state = stateOf(shard, key, operation.meter());
        synchronized (state) {
            if ((state.filedBytes > 0 || reading.level() > 0) && !isOutdated(operation, reading, state)) {
                state.mirror(operation, reading, charged);
                state.mirrored = true;
                state.openedAt = reading.time();
                state.noteSize(operation);
                shard.file(key, state);
            }
        }
    }

    /** Within one millisecond, the charge that saw the most came last. */
    private static boolean isOutdated(Operation operation, Reading reading, UsageState state) {
        long age = state.openedAt - reading.time();
        if (!state.mirrored || operation.holder() != 0 || age < 0 || age > UsageState.SMALL_STEP_MILLIS) {
            return false;
        }
        return age > 0
                || (operation.action().charges()
                        && (double) reading.level() / operation.meter().unit() < state.used(reading.time()));
    }

    public Reading apply(Operation operation) {
        Reading reading = operation.action().charges() && operation.ticket() == null ? chargeKnown(operation) : null;
        return reading != null ? reading : lockAndApply(List.of(operation), -1).get(0);
    }

    /** Returns null, having done nothing, if the shard must change first. */
    private @Nullable Reading chargeKnown(Operation operation) {
        long now = clock.millis();
        Shard shard = shardOf(operation);
        if (shard.needsTidying(now) || !(shard.find(operation.identity()) instanceof UsageState state)) {
            return null;
        }
        Reading reading;
        synchronized (state) {
            if (state.filedBytes == 0) {
                return null;
            }
            now = timeFor(state, now);
            open(operation, state, now);
            Reading before = read(operation, state, now);
            reading = commit(operation, state, before, Verdict.of(operation, before));
            if (Shard.isCounted(state)) {
                return reading;
            }
        }
        synchronized (shard) {
            shard.recount(state);
        }
        return reading;
    }

    private List<Reading> lockAndApply(List<Operation> operations, int locked) {
        int next = shards.length;
        for (int i = 0; i < operations.size(); i++) {
            int index = indexOf(operations.get(i));
            next = index > locked ? Math.min(next, index) : next;
        }
        if (next < shards.length) {
            synchronized (shards[next]) {
                return lockAndApply(operations, next);
            }
        }
        long now = clock.millis();
        for (int i = 0; i < operations.size(); i++) {
            shardOf(operations.get(i)).tidy(now);
        }
        return lockUsageAndApply(operations, new UsageState[operations.size()], 0, now);
    }

    private List<Reading> lockUsageAndApply(List<Operation> operations, UsageState[] states, int next, long now) {
        if (next == states.length) {
            return applyLocked(operations, states, now);
        }
        Operation operation = operations.get(next);
        Shard shard = shardOf(operation);
        if (operation.action() == Action.RESET) {
            shard.remove(operation.identity());
        }
        UsageState state = stateOf(shard, operation.identity(), operation.meter());
        // Usage that is new is not in its shard yet, and a waiter's decision names it twice.
        for (int i = 0; i < next && state.filedBytes == 0; i++) {
            state = operations.get(i).identity().equals(operation.identity()) ? states[i] : state;
        }
        states[next] = state;
        synchronized (state) {
            return lockUsageAndApply(operations, states, next + 1, timeFor(state, now));
        }
    }

    private List<Reading> applyLocked(List<Operation> operations, UsageState[] states, long now) {
        int count = operations.size();
        Reading[] readings = new Reading[count];
        long lastTurn = 0;
        for (int i = count - 1; i >= 0; i--) {
            Operation operation = operations.get(i);
            open(operation, states[i], now);
            readings[i] = read(operation, states[i], now);
            lastTurn = operation.action() == Action.ENFORCE ? Math.max(lastTurn, readings[i].fitsAt()) : lastTurn;
        }
        List<Reading> answers = Arrays.asList(readings);
        Verdict verdict = Verdict.of(operations, answers);
        for (int i = 0; i < count; i++) {
            Operation operation = operations.get(i);
            readings[i] = commit(operation, states[i], readings[i], verdict);
            if (states[i].filedBytes > 0 || operation.action() == Action.FORCE || spends(operation, verdict)) {
                shardOf(operation).file(operation.identity(), states[i]);
            }
            if (operation.ticket() != null) {
                readings[i] = updateQueue(operation, states[i], readings[i], lastTurn);
            }
        }
        return answers;
    }

    /** A thread that was overtaken after it read the clock must not be taken for a clock that stepped back. */
    private long timeFor(UsageState state, long now) {
        return state.openedAt > now ? clock.millis() : now;
    }

    /** Makes the changes that depend on no verdict. */
    private static void open(Operation operation, UsageState state, long now) {
        Meter meter = operation.meter();
        state.open(meter, now);
        state.mirrored = false;
        state.openedAt = now;
        if (operation.action() == Action.REFUND) {
            state.refund(operation, now);
        } else if (operation.action() == Action.FORCE) {
            state.charge(operation, state.read(meter, now, 0));
        }
    }

    private Reading read(Operation operation, UsageState state, long now) {
        Meter meter = operation.meter();
        Ticket ticket = operation.ticket();
        Action action = operation.action();
        if (!action.charges() && action != Action.PEEK && action != Action.QUEUE) {
            return state.read(meter, now, 0).with(Reading.FITS, Reading.Source.STORE);
        }
        Reading reading = state.read(meter, now, Math.min(operation.amount(), meter.size()));
        if (ticket == null) {
            return reading;
        }
        long ahead = queueOf(operation).ahead(ticket, now);
        long turn = ahead == 0 ? reading.fitsAt() : state.turn(meter, now, ahead + operation.amount());
        return new Reading(action == Action.QUEUE ? ahead : reading.level(), reading.resetAt(), turn, now);
    }

    private Reading updateQueue(Operation operation, UsageState state, Reading before, long lastTurn) {
        Ticket ticket = requireNonNull(operation.ticket());
        Action action = operation.action();
        Shard shard = shardOf(operation);
        Reading reading = action == Action.QUEUE ? read(operation, state, before.time()) : before;
        if (action != Action.PEEK) {
            QueueState queue = queueOf(operation);
            boolean waits = action == Action.QUEUE
                    || (action == Action.ENFORCE && !reading.fits() && reading.fitsAt() == lastTurn);
            if (waits && ticket.joins(reading)) {
                queue.join(ticket, operation.amount(), reading);
            } else {
                queue.leave(ticket);
            }
            if (queue.expiry > 0) {
                shard.file(operation.queue(), queue);
            }
        }
        return reading;
    }

    private static Reading commit(Operation operation, UsageState state, Reading before, Verdict verdict) {
        if (spends(operation, verdict)) {
            state.noteSize(operation);
            return state.charge(operation, before);
        }
        if (operation.action().charges() && before.level() > 0) {
            state.keep(operation.meter(), before);
        }
        return before;
    }

    private static boolean spends(Operation operation, Verdict verdict) {
        return verdict.charges(operation.action()) && operation.amount() > 0;
    }

    private static UsageState stateOf(Shard shard, Digest key, Meter meter) {
        return shard.find(key) instanceof UsageState state ? state : UsageState.of(meter);
    }

    private QueueState queueOf(Operation operation) {
        return shardOf(operation).find(operation.queue()) instanceof QueueState queue ? queue : new QueueState();
    }

    private Shard shardOf(Operation operation) {
        return shards[indexOf(operation)];
    }

    /** By the caller alone, so that most decisions take one monitor; and by other bits than those of its hash code. */
    private int indexOf(Operation operation) {
        return (int) operation.caller().high() & (shards.length - 1);
    }
}
