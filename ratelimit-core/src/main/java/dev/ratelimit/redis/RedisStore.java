package dev.ratelimit.redis;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.ratelimit.memory.MemoryStore;
import dev.ratelimit.store.Operation;
import dev.ratelimit.store.Reading;
import dev.ratelimit.store.Store;
import dev.ratelimit.store.StoreException;
import dev.ratelimit.store.StoreStatus;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SslOptions;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Keeps usage in Redis or Valkey: standalone, behind Sentinel, or as a Cluster. Thread-safe.
 *
 * <p>One script call checks and charges a decision, on Redis's clock, and concurrent decisions share a call. A decision
 * waits at most for the timeout, and is never sent twice. While a server is away this node stands in for it, and
 * writes the quota usage back later. The store has connections and threads of its own: {@link #close()} it.
 */
public final class RedisStore implements Store {

    private final StoreClock clock;
    private final Connector connector;
    private final Router router;
    private final Dispatcher dispatcher;
    private final PendingWriteBacks ledger;
    private final LocalFallback fallback;
    private final @Nullable Refusals refusals;
    private final ScheduledExecutorService upkeep = Executors.newScheduledThreadPool(2, Connector.threads("upkeep"));

    private RedisStore(Builder builder) {
        clock = new StoreClock(builder.clock, builder.sendsTime);
        MemoryStore memory = new MemoryStore(clock, builder.maxBytes);
        connector = new Connector(builder.timeout, builder.sslOptions);
        router = new Router(
                Topology.of(builder.servers, builder.clustered, connector),
                connector,
                new Script(new Keys(builder.keyPrefix, builder.clustered), clock));
        dispatcher = new Dispatcher(router, connector);
        ledger = new PendingWriteBacks(dispatcher, clock, builder.maxBytes);
        fallback = new LocalFallback(memory, ledger);
        refusals = builder.remembersRefusals ? new Refusals() : null;
    }

    /**
     * Connects with default settings.
     *
     * @param url such as {@code redis://localhost:6379} or {@code rediss://user:password@host/0}
     * @see Builder#connect()
     */
    public static RedisStore connect(String url) {
        return builder(RedisURI.create(url)).connect();
    }

    /** Starts a store on one server, or on the primary that the URI's sentinels name. */
    public static Builder builder(RedisURI server) {
        return new Builder(List.of(server), false);
    }

    /** Starts a store on a Redis Cluster. Every node gets the credentials and TLS settings of the first seed. */
    public static Builder clusterBuilder(List<RedisURI> seeds) {
        if (seeds.isEmpty()) {
            throw new IllegalArgumentException("a cluster needs at least one seed node");
        }
        return new Builder(List.copyOf(seeds), true);
    }

    @Override
    public CompletableFuture<List<Reading>> apply(List<Operation> operations) {
        return CompletableFuture.completedFuture(applyAndWait(operations));
    }

    private List<Reading> applyAndWait(List<Operation> operations) {
        long askedAt = clock.localMillis();
        List<Reading> remembered = refusals == null ? null : refusals.recall(operations, askedAt);
        // In an outage the state is not known, not even that of a moment ago.
        if (remembered != null && dispatcher.reaches(operations.get(0).caller())) {
            return remembered;
        }
        long deadline = connector.deadline();
        if (!CrossSlotDecision.isSingle(operations, this::place)) {
            return CrossSlotDecision.applyInTurn(operations, this::place, part -> applyInOnePlace(part, deadline));
        }
        List<Reading> readings = applyInOnePlace(operations, deadline);
        if (refusals != null) {
            refusals.learn(operations, readings, askedAt, clock);
        }
        return readings;
    }

    @Override
    public StoreStatus status() {
        return router.status();
    }

    /** Lets decisions in flight finish, writes back what it can, and disconnects. Later decisions are local. */
    @Override
    public void close() {
        if (upkeep.isShutdown()) {
            return;
        }
        upkeep.shutdown();
        ledger.close();
        router.close();
        connector.close();
    }

    /** Describes the servers, with no credentials. */
    @Override
    public String toString() {
        return router.toString();
    }

    private int place(Operation operation) {
        return refundsLocalCharge(operation) ? -1 : router.slot(operation.caller());
    }

    private List<Reading> applyInOnePlace(List<Operation> operations, long deadline) {
        if (refundsLocalCharge(operations.get(0))) {
            return fallback.apply(operations, false);
        }
        ledger.settle(operations, deadline);
        Answer answer = dispatcher.finish(dispatcher.start(operations, null, deadline));
        if (answer instanceof Answer.Readings stored) {
            fallback.follow(operations, stored.readings());
            return stored.readings();
        }
        return fallback.apply(operations, answer == Answer.Failed.IN_DOUBT);
    }

    private static boolean refundsLocalCharge(Operation operation) {
        Reading receipt = operation.receipt();
        return receipt != null && receipt.source() != Reading.Source.STORE;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Both tasks deal with their own failures.
    private RedisStore start() {
        try {
            router.start();
        } catch (RuntimeException e) {
            close();
            throw e;
        }
        upkeep.scheduleWithFixedDelay(router::refreshIfDue, 50, 50, MILLISECONDS);
        upkeep.scheduleWithFixedDelay(ledger::settleAll, 200, 200, MILLISECONDS);
        return this;
    }

    /** Collects a store's settings. Not thread-safe. */
    public static final class Builder {

        private static final Pattern PREFIX = Pattern.compile("[\\w.:/-]{1,64}");

        private final List<RedisURI> servers;
        private final boolean clustered;
        private String keyPrefix = "rl";
        private Duration timeout = Duration.ofMillis(300);
        private long maxBytes = MemoryStore.DEFAULT_MAX_BYTES;
        private SslOptions sslOptions = SslOptions.create();

        // Only tests change these.
        InstantSource clock = InstantSource.system();
        boolean sendsTime;
        boolean remembersRefusals = true;

        private Builder(List<RedisURI> servers, boolean clustered) {
            this.servers = servers;
            this.clustered = clustered;
        }

        /** Sets apart applications that share a Redis. By default {@code rl}. */
        public Builder keyPrefix(String keyPrefix) {
            if (!PREFIX.matcher(keyPrefix).matches()) {
                throw new IllegalArgumentException("a key prefix is 1 to 64 ASCII letters, digits and . : / - _");
            }
            this.keyPrefix = keyPrefix;
            return this;
        }

        /** The longest that a decision waits for Redis, from 20 ms to a minute. By default 300 ms. */
        public Builder timeout(Duration timeout) {
            if (timeout.compareTo(Duration.ofMillis(20)) < 0 || timeout.compareTo(Duration.ofMinutes(1)) > 0) {
                throw new IllegalArgumentException(
                        "the timeout must be from 20ms to 60s, not " + timeout.toMillis() + "ms");
            }
            this.timeout = timeout;
            return this;
        }

        /** Roughly the most heap for the usage that this node keeps against an outage. By default 64 MB. */
        public Builder maxMemory(long bytes) {
            this.maxBytes = bytes;
            return this;
        }

        /** Certificates and protocols, for URIs that ask for TLS. */
        public Builder sslOptions(SslOptions sslOptions) {
            this.sslOptions = sslOptions;
            return this;
        }

        /**
         * Connects and loads the script, which blocks for a few seconds at most. If Redis is away, the store starts in
         * an outage and connects when it can.
         *
         * @throws StoreException if Redis rejects the credentials, the permissions or the settings
         */
        public RedisStore connect() {
            return new RedisStore(this).start();
        }
    }
}
