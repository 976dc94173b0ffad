package dev.ratelimit.redis;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.ratelimit.Algorithm;
import dev.ratelimit.OnOutage;
import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Meter;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.outage.Answer;
import dev.ratelimit.store.StoreStatus;
import io.lettuce.core.api.StatefulRedisConnection;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a working {@link BatchingConnection} to one primary or proxy, on a thread of its own. A new connection carries
 * users' requests only after it has been tried, so no request is spent on finding out whether Redis is back.
 */
final class Server {

    private static final Duration RETRY = Duration.ofMillis(200);
    private static final Duration REJECTED_RETRY = Duration.ofSeconds(1);
    private static final Duration EXPECTED_RETRY = Duration.ofMillis(10);
    private static final long LONGEST_EXPECTED_NANOS = SECONDS.toNanos(1);

    // After slowness, a server must be quick for a while before it is used. That while doubles with each relapse, since
    // the load itself may be the cause.
    private static final Duration FIRST_CALM = Duration.ofMillis(300);
    private static final Duration LONGEST_CALM = Duration.ofSeconds(10);
    private static final long RELAPSE_NANOS = SECONDS.toNanos(2);

    /** An endpoint that seems to change this often in a row cannot be trusted to keep its keys together. */
    private static final int MAX_QUICK_CHANGES = 5;

    /** A handshake that was in time at start-up must get that time again, though not on every attempt. */
    private static final int ATTEMPTS_PER_PATIENT_ONE = 4;

    private static final Digest PROBE_NAME = Digest.of("probe");
    private static final Meter PROBE = new Meter(
            Algorithm.FIXED_WINDOW, PROBE_NAME, PROBE_NAME, 1L << 40, 0, 1_000, null, false, OnOutage.UNAVAILABLE);

    final Address address;
    final boolean clustered;

    /** Completes when it first serves, or is first known not to. */
    final CompletableFuture<@Nullable Void> firstAttempt = new CompletableFuture<>();

    private final Router router;
    private final Connector connector;
    private final Script script;
    private final Availability availability;
    private final Thread thread;

    /** Those that have served, and are not yet disconnected: they may be waiting for late replies. */
    private final Set<BatchingConnection> open = ConcurrentHashMap.newKeySet();

    /** The latest that served. It may have ended. */
    private volatile @Nullable BatchingConnection connection;

    private volatile @Nullable Durability durability;
    private volatile long expectedUntil = System.nanoTime();
    private volatile boolean rechecking;
    private volatile boolean closed;

    private Duration calm = Duration.ZERO;
    private boolean slow;
    private int quickChanges;
    private int attempts;

    /** An expected server is one that was only just named. Requests wait a moment for it. */
    Server(Address address, boolean clustered, boolean expected, Router router, Connector connector, Script script) {
        this.address = address;
        this.clustered = clustered;
        this.router = router;
        this.connector = connector;
        this.script = script;
        this.availability = new Availability("Redis at " + address);
        this.thread = Connector.newThread("server", this::run);
        if (expected) {
            expect();
        }
    }

    void start() {
        thread.start();
    }

    /** The connection, or null while there is none that works. */
    @Nullable
    BatchingConnection connection() {
        BatchingConnection current = connection;
        return closed || current == null || current.ended.isDone() ? null : current;
    }

    /** Whether a connection is likely in a moment. */
    boolean expected() {
        if (closed || connection() != null) {
            return false;
        }
        BatchingConnection last = connection;
        return System.nanoTime() - expectedUntil < 0
                || (last != null && !rechecking && last.ended.isDone() && changed(last.ended.join()));
    }

    StoreStatus status() {
        return availability.status();
    }

    @Nullable
    Durability durability() {
        return durability;
    }

    /** Does not wait. Requests in flight still get their replies. */
    void close(boolean succeeded) {
        closed = true;
        thread.interrupt();
        open.forEach(it -> it.close(succeeded));
    }

    /** Whether no reply is awaited. */
    boolean finished() {
        return open.isEmpty();
    }

    /** Waits for the last replies, up to a {@link System#nanoTime()}. */
    void awaitClosed(long end) {
        for (BatchingConnection it : open) {
            it.disconnected
                    .copy()
                    .completeOnTimeout(null, end - System.nanoTime(), NANOSECONDS)
                    .join();
            it.abandon();
            it.disconnected.copy().completeOnTimeout(null, 1, SECONDS).join();
        }
    }

    private void run() {
        try {
            while (!closed) {
                long startedAt = System.nanoTime();
                Duration pause = failed(serve());
                NANOSECONDS.sleep(startedAt + pause.toNanos() - System.nanoTime());
            }
        } catch (InterruptedException closing) {
            // Only close() interrupts.
        } finally {
            firstAttempt.complete(null);
        }
    }

    /** Connects, and returns when the connection is of no more use. */
    private Failure serve() throws InterruptedException {
        StatefulRedisConnection<byte[], byte[]> redis = null;
        BatchingConnection fresh = null;
        try {
            redis = connector.connect(address, router.settings(), attempts++ % ATTEMPTS_PER_PATIENT_ONE == 0);
            Probe probe = new Probe(redis, script.keys());
            Digest caller = router.callerOf(this);
            if (slow) {
                calm = probe.awaitCalm(calm, connector.timeout(), clustered ? () -> caller : Probe::anyCaller);
            }
            Endpoint endpoint = clustered ? Endpoint.CLUSTER_NODE : probe.endpoint(quickChanges < MAX_QUICK_CHANGES);
            fresh = BatchingConnection.open(redis, endpoint, address, connector, script);
            // Twice: the first call loads the script, and the second runs it by its hash and rewrites a key, as later
            // ones do.
            for (int call = 0; call < 2; call++) {
                if (!writesThrough(fresh, caller)) {
                    return fresh.ended.getNow(new Failure(Failure.Kind.SLOW, "it is too slow"));
                }
            }
            return use(fresh, probe);
        } catch (RuntimeException | Error e) {
            return Failure.of(e);
        } finally {
            if (fresh == null && redis != null) {
                redis.close();
            } else if (fresh != null && !fresh.equals(connection)) {
                fresh.abandon();
            } else if (fresh != null && closed) {
                fresh.close(false);
            }
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private Failure use(BatchingConnection fresh, Probe probe) throws InterruptedException {
        open.forEach(BatchingConnection::overtaken);
        open.add(fresh);
        fresh.disconnected.thenRun(() -> open.remove(fresh));
        slow = false;
        attempts = 1;
        connection = fresh;
        rechecking = false;
        expectedUntil = System.nanoTime();
        router.found(fresh.endpoint.sharing());
        availability.up();
        if (durability == null) {
            durability = Durability.of(address, () -> connector.connect(address, router.settings(), false));
        }
        firstAttempt.complete(null);

        long since = System.nanoTime();
        Failure failure = awaitEnd(fresh, probe);
        boolean soon = System.nanoTime() - since < RELAPSE_NANOS + calm.toNanos();
        calm = soon ? calm.multipliedBy(2) : Duration.ZERO;
        if (changed(failure)) {
            quickChanges = System.nanoTime() - since < MILLISECONDS.toNanos(100) ? quickChanges + 1 : 0;
            expect();
            rechecking = true;
        }
        return failure;
    }

    private static Failure awaitEnd(BatchingConnection serving, Probe probe) throws InterruptedException {
        byte[] witness = serving.endpoint.witness();
        while (true) {
            try {
                return serving.ended.get(Probe.WITNESS_LIFE.toMillis() / 3, MILLISECONDS);
            } catch (TimeoutException stillServing) {
                if (witness != null) {
                    probe.renew(witness);
                }
            } catch (ExecutionException e) {
                return Failure.of(e);
            }
        }
    }

    /** Reports a failure, unless it may yet pass unnoticed. Returns the time from one attempt to the next. */
    private Duration failed(Failure cause) {
        Failure failure = cause.kind() == Failure.Kind.REDIRECTS ? router.discoverCluster() : cause;
        if (closed || (!failure.rejected() && expected())) {
            return EXPECTED_RETRY;
        }
        slow |= failure.kind() == Failure.Kind.SLOW;
        calm = !slow
                ? Duration.ZERO
                : calm.compareTo(FIRST_CALM) < 0 ? FIRST_CALM : calm.compareTo(LONGEST_CALM) > 0 ? LONGEST_CALM : calm;
        availability.down(failure);
        firstAttempt.complete(null);
        return failure.rejected() ? REJECTED_RETRY : RETRY;
    }

    private void expect() {
        expectedUntil = System.nanoTime() + Math.min(connector.timeout().toNanos(), LONGEST_EXPECTED_NANOS);
    }

    /** A redirect will do as well: the node is there, and the slot has only just moved. */
    private boolean writesThrough(BatchingConnection fresh, Digest caller) {
        Request request = new Request(
                List.of(new Operation(Action.ENFORCE, PROBE, caller, 1)),
                null,
                connector.deadline(),
                (same, redirect) -> same.finish(new Answer.Readings(List.of())));
        fresh.submit(request);
        return request.answer.join() instanceof Answer.Readings && !fresh.ended.isDone();
    }

    private static boolean changed(Failure failure) {
        return failure.kind() == Failure.Kind.CHANGED || failure.kind() == Failure.Kind.REDIRECTS;
    }
}
