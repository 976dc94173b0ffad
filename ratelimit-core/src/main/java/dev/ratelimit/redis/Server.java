package dev.ratelimit.redis;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.ratelimit.Algorithm;
import dev.ratelimit.OnOutage;
import dev.ratelimit.store.Action;
import dev.ratelimit.store.Digest;
import dev.ratelimit.store.Meter;
import dev.ratelimit.store.Operation;
import dev.ratelimit.store.StoreStatus;
import io.lettuce.core.RedisException;
import io.lettuce.core.RedisURI;
import io.lettuce.core.api.StatefulRedisConnection;
import java.lang.System.Logger;
import java.lang.System.Logger.Level;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a working {@link BatchingConnection} to one primary, on a thread of its own. A new connection carries users' requests only
 * after the script has written through it, so no request is spent on finding out whether Redis is back.
 */
final class Server {

    private static final Logger LOG = System.getLogger(RedisStore.class.getName());
    private static final long RETRY_MILLIS = 200;
    private static final long REJECTED_RETRY_MILLIS = 1_000;
    private static final Pattern EVICTING =
            Pattern.compile("(?s)\\bmaxmemory:[1-9].*\\bmaxmemory_policy:((?:volatile|allkeys)-\\w+)");

    private static final Digest PROBE_NAME = Digest.of("probe");
    private static final Meter PROBE = new Meter(
            Algorithm.FIXED_WINDOW, PROBE_NAME, PROBE_NAME, 1L << 40, 0, 1, null, false, OnOutage.UNAVAILABLE);

    private final Address address;
    private final RedisURI settings;
    private final Connector connector;
    private final Script script;
    private final Supplier<List<Digest>> probeCallers;
    private final Availability availability;
    private final long createdAt = System.nanoTime();
    private final CompletableFuture<Optional<Failure>> firstAttempt = new CompletableFuture<>();
    private volatile @Nullable BatchingConnection lane;
    private volatile boolean closed;
    private boolean evictionChecked;

    /** The probe's callers must lie in one of this node's slots. */
    Server(
            Address address,
            RedisURI settings,
            Connector connector,
            Script script,
            Supplier<List<Digest>> probeCallers) {
        this.address = address;
        this.settings = settings;
        this.connector = connector;
        this.script = script;
        this.probeCallers = probeCallers;
        this.availability = new Availability("Redis at " + address);
    }

    void start() {
        Connector.threads("node").newThread(this::run).start();
    }

    /** The lane, or null while the server is away. A node that was only just named gets a timeout's time to connect. */
    @Nullable
    BatchingConnection lane(long deadline) {
        if (!firstAttempt.isDone()) {
            long left = Math.min(
                    createdAt + connector.timeout().toNanos() - System.nanoTime(), connector.nanosUntil(deadline));
            if (left > 0) {
                firstAttempt
                        .copy()
                        .completeOnTimeout(Optional.empty(), left, NANOSECONDS)
                        .join();
            }
        }
        BatchingConnection current = lane;
        return current == null || current.ended.isDone() ? null : current;
    }

    void awaitFirstAttempt() {
        firstAttempt.join();
    }

    StoreStatus status() {
        return availability.status();
    }

    void close() {
        closed = true;
        BatchingConnection current = lane;
        lane = null;
        if (current != null) {
            current.close();
        }
    }

    private void run() {
        while (!closed) {
            long startedAt = System.nanoTime();
            Failure failure = serve();
            if (!closed) {
                availability.down(failure);
            }
            firstAttempt.complete(Optional.of(failure));
            long pause = MILLISECONDS.toNanos(failure.rejected() ? REJECTED_RETRY_MILLIS : RETRY_MILLIS);
            LockSupport.parkNanos(startedAt + pause - System.nanoTime());
        }
        firstAttempt.complete(Optional.empty());
    }

    /** Connects, and returns when the connection is of no more use. */
    private Failure serve() {
        StatefulRedisConnection<byte[], byte[]> connection;
        try {
            connection = connector.connect(address, settings, !firstAttempt.isDone());
        } catch (RuntimeException e) {
            return Failure.of(e);
        }
        BatchingConnection fresh = BatchingConnection.open(connection, address, connector, script);
        // Twice: the first call loads the script, and the second runs it by its hash, as every later one will.
        if (!IntStream.range(0, 2).allMatch(attempt -> probe(fresh))) {
            Failure failure = fresh.ended.getNow(Failure.away("it is too slow"));
            fresh.close();
            return failure;
        }
        warnOfEviction(connection);
        lane = fresh;
        availability.up();
        firstAttempt.complete(Optional.empty());
        if (closed) {
            fresh.close();
            return Failure.away("the store is closed");
        }
        return fresh.ended.join();
    }

    private boolean probe(BatchingConnection fresh) {
        List<Operation> writes = probeCallers.get().stream()
                .map(caller -> new Operation(Action.ENFORCE, PROBE, caller, 1))
                .toList();
        Request request = new Request(writes, null, 0, connector.deadline(), false);
        fresh.submit(request);
        Answer answer = request.await(connector.timeout());
        return answer != Answer.Failed.NOT_RUN && answer != Answer.Failed.IN_DOUBT;
    }

    /** Asks {@code INFO}, since managed services often block {@code CONFIG}. */
    private void warnOfEviction(StatefulRedisConnection<byte[], byte[]> connection) {
        if (evictionChecked) {
            return;
        }
        evictionChecked = true;
        try {
            Matcher evicting = EVICTING.matcher(connection.sync().info("memory"));
            if (evicting.find()) {
                LOG.log(
                        Level.WARNING,
                        "Redis at %s has maxmemory-policy %s, so when it is full it may drop rate-limit keys, and callers would get their quotas back. Set noeviction, or give the limiter a Redis of its own"
                                .formatted(address, evicting.group(1)));
            }
        } catch (RedisException e) {
            LOG.log(Level.INFO, "Redis at " + address + " does not tell its eviction policy. It should be noeviction");
        }
    }
}
