package dev.ratelimit.redis;

import dev.ratelimit.Algorithm;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Naming;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.internal.SharedTable;
import dev.ratelimit.internal.Warnings;
import dev.ratelimit.internal.outage.OutageGuard;
import dev.ratelimit.internal.outage.SavedUsage;
import dev.ratelimit.memory.MemoryStore;
import dev.ratelimit.store.Store;
import dev.ratelimit.store.StoreException;
import dev.ratelimit.store.StoreStatus;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SslOptions;
import io.lettuce.core.resource.SocketAddressResolver;
import java.lang.System.Logger.Level;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Keeps usage in Redis or Valkey: standalone, behind Sentinel or a proxy, or as a Cluster. Thread-safe.
 *
 * <p>One script call checks and charges a decision, on Redis's clock, and concurrent decisions share a call. A call
 * waits at most for the timeout, and is never sent twice. While a server is away this instance decides in memory, and
 * writes the usage back later. The store has connections and threads of its own: {@link #close()} it.
 */
public final class RedisStore implements Store {

    private static final long LOCAL_PLACE = -1;

    private final Seeds seeds;
    private final Connector.Settings settings;
    private final Consumer<String> stopLog;
    private final StoreClock clock;
    private final Script script;
    private final OutageGuard guard;
    private final PolicyOwners owners;
    private final Map<String, RedisTable> tables = new ConcurrentHashMap<>();
    private final @Nullable RefusalCache refusals;
    private final LongAdder localDecisions = new LongAdder();
    private final Warnings log = new Warnings(RedisStore.class, 256);
    private volatile boolean holdsQuotas;
    private volatile Session session;

    private RedisStore(Builder builder) {
        seeds = builder.seeds;
        settings =
                new Connector.Settings(builder.timeout, builder.connectTimeout, builder.sslOptions, builder.resolver);
        stopLog = builder.stopLog;
        clock = new StoreClock(builder.clock, builder.sendsTime);
        script = new Script(new Keys(builder.keyPrefix), clock);
        guard = new OutageGuard(
                clock,
                builder.maxBytes,
                new SavedUsage(builder.saveFolders, Digest.of(seeds.identity(), builder.keyPrefix)));
        owners = new PolicyOwners(script.keys());
        refusals = builder.remembersRefusals ? new RefusalCache() : null;
        session = uninterrupted(this::open);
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

    /**
     * Starts a store on whatever is at a URI: one server, a proxy, a managed endpoint or a Cluster's node. With sentinels
     * in the URI, on the primary that they name.
     */
    public static Builder builder(RedisURI server) {
        return new Builder(Seeds.of(server));
    }

    /** Starts a store on a Redis Cluster. Every node gets the credentials and TLS settings of the first seed. */
    public static Builder clusterBuilder(List<RedisURI> seeds) {
        return new Builder(Seeds.of(Seeds.Kind.CLUSTER, seeds));
    }

    /** Starts a store on whichever of some servers is the primary. All get the settings of the first. */
    public static Builder replicatedBuilder(List<RedisURI> servers) {
        return new Builder(Seeds.of(servers.size() == 1 ? Seeds.Kind.ENDPOINT : Seeds.Kind.REPLICATED, servers));
    }

    /** @hidden */
    @Override
    public CompletableFuture<List<Reading>> apply(List<Operation> operations) {
        Session current = session;
        Dispatcher redis = current.dispatcher;
        long askedAt = clock.localMillis();
        List<Reading> remembered = refusals == null ? null : refusals.recall(operations, askedAt);
        // In an outage the state is not known, not even that of a moment ago.
        if (remembered != null && redis.reaches(operations.get(0).caller())) {
            return CompletableFuture.completedFuture(remembered);
        }
        long deadline = redis.deadline();
        Sharing sharing = current.router.sharing();
        ToLongFunction<Operation> place = it -> OutageGuard.isLocal(it) ? LOCAL_PLACE : sharing.place(it);
        boolean atomic = CrossSlotDecision.isSingle(operations, place);
        CompletableFuture<List<Reading>> applied = atomic
                ? guard.apply(operations, redis, deadline)
                : new CrossSlotDecision(operations, place, part -> guard.apply(part, redis, deadline)).apply();
        return applied.thenApply(readings -> {
            observe(operations, readings);
            if (refusals != null) {
                refusals.learn(operations, readings, atomic, askedAt, clock);
            }
            return readings;
        });
    }

    /** @hidden */
    @Override
    public SharedTable table(String name, int maxRows) {
        return tables.computeIfAbsent(name, same -> new RedisTable(name, maxRows, script, () -> session.router));
    }

    @Override
    public StoreStatus status() {
        StoreStatus servers = session.router.status();
        String clash = owners.clash();
        return servers.serving() && !clash.isEmpty() ? new StoreStatus(StoreStatus.State.CLASH, clash) : servers;
    }

    @Override
    public List<String> risks() {
        return risks(session.router);
    }

    /** @hidden */
    @Override
    public Naming naming() {
        return Naming.SHARED;
    }

    @Override
    public long millis() {
        return clock.millis();
    }

    @Override
    public long forgotten() {
        return guard.forgotten();
    }

    @Override
    public long localDecisions() {
        return localDecisions.sum();
    }

    /**
     * If Redis may not keep quotas for long, the store says so in its {@link #risks()}, and once in the log. It does that from
     * the first use of a quota, or from this call.
     *
     * @hidden
     */
    public void expectQuotas() {
        holdsQuotas = true;
        report(session);
    }

    /**
     * Records that policy names belong to an application, for as long as it runs and 35 days more. If Redis is away, the
     * names are registered when it returns; a clash is then logged and shows in the {@link #status()}. Blocks.
     *
     * @param advice tells the operator how to end a clash
     * @return the clash, if another application has any of the names. Then none is registered
     * @hidden
     */
    public Optional<String> registerPolicies(String application, Set<String> policies, String advice) {
        return Optional.of(owners.register(session.router, application, policies, advice))
                .filter(clash -> !clash.isEmpty());
    }

    /**
     * Connects again after {@link #close()}, and does nothing otherwise. Blocks, as {@link Builder#connect()} does.
     *
     * @throws StoreException if Redis rejects the credentials, the permissions or the settings
     * @hidden
     */
    public synchronized void reopen() {
        if (!isOpen()) {
            session = uninterrupted(this::open);
        }
    }

    /**
     * Tells whether the store has its connections and threads.
     *
     * @hidden
     */
    public boolean isOpen() {
        return !session.stopping();
    }

    /**
     * Lets decisions in flight finish, writes back what it can, saves the rest to a file, and disconnects. Later
     * decisions are local. An interrupt does not cut this short, and is kept.
     */
    @Override
    public synchronized void close() {
        uninterrupted(() -> {
            Session last = session;
            if (isOpen()) {
                last.close(() -> guard.writeBack(last.dispatcher));
            }
            guard.save().ifPresent(stopLog);
            return last;
        });
    }

    /** Describes the servers, with no credentials. */
    @Override
    public String toString() {
        return seeds.toString();
    }

    private Session open() {
        Session fresh = new Session(seeds, new Connector(settings), script);
        try {
            fresh.router.start();
            guard.loadSaved();
            report(fresh);
        } catch (RuntimeException | Error e) {
            fresh.close(() -> {});
            throw e;
        }
        fresh.every(50, fresh.router::refreshIfDue);
        fresh.every(200, () -> guard.writeBackIfRested(fresh.dispatcher));
        fresh.every(200, () -> report(fresh));
        fresh.every(500, () -> owners.renewIfDue(fresh.router));
        fresh.every(SharedTable.POLL_MILLIS, () -> tables.values().forEach(RedisTable::poll));
        // In a rolling restart, the next instance is already running when this one stops.
        fresh.every(5_000, guard::loadSaved);
        return fresh;
    }

    /** Lettuce and Netty leave work half done on an interrupted thread, and may swallow the interrupt. */
    private static <T> T uninterrupted(Supplier<T> work) {
        boolean interrupted = Thread.interrupted();
        try {
            return work.get();
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private void observe(List<Operation> operations, List<Reading> readings) {
        boolean local = false;
        for (int i = 0; i < readings.size(); i++) {
            Operation operation = operations.get(i);
            local |= readings.get(i).source() != Reading.Source.STORE
                    && operation.action().charges();
            if (!holdsQuotas && operation.meter().algorithm() == Algorithm.QUOTA) {
                holdsQuotas = true;
            }
        }
        if (local) {
            localDecisions.increment();
        }
    }

    private void report(Session current) {
        current.connector.takeWarnings(log::onceAMinute);
        risks(current.router).forEach(log::once);
    }

    private List<String> risks(Router router) {
        return router.servers().stream()
                .map(Server::durability)
                .filter(Objects::nonNull)
                .flatMap(durability -> durability.risks(holdsQuotas))
                .toList();
    }

    /** Collects a store's settings. Not thread-safe. */
    public static final class Builder {

        private static final Pattern PREFIX = Pattern.compile("[\\w.:/-]{1,64}");

        private final Seeds seeds;
        private String keyPrefix = "rl";
        private Duration timeout = Duration.ofMillis(300);
        private long maxBytes = MemoryStore.DEFAULT_MAX_BYTES;
        private Duration connectTimeout = Duration.ZERO;
        private SslOptions sslOptions = SslOptions.create();
        private @Nullable SocketAddressResolver resolver;
        private List<Path> saveFolders = SavedUsage.defaultParents();
        private Consumer<String> stopLog =
                line -> System.getLogger(RedisStore.class.getName()).log(Level.WARNING, line);

        // Only tests change these.
        InstantSource clock = StoreClock.steady();
        boolean sendsTime;
        boolean remembersRefusals = true;

        private Builder(Seeds seeds) {
            this.seeds = seeds;
        }

        /** Sets apart applications that share a Redis. By default {@code rl}. */
        public Builder keyPrefix(String keyPrefix) {
            if (!PREFIX.matcher(keyPrefix).matches()) {
                throw new IllegalArgumentException("a key prefix is 1 to 64 ASCII letters, digits and . : / - _");
            }
            this.keyPrefix = keyPrefix;
            return this;
        }

        /** The longest wait for one call to Redis, from 20 ms to a minute. By default 300 ms. */
        public Builder timeout(Duration timeout) {
            if (timeout.compareTo(Duration.ofMillis(20)) < 0 || timeout.compareTo(Duration.ofMinutes(1)) > 0) {
                throw new IllegalArgumentException(
                        "the timeout must be from 20ms to 60s, not " + timeout.toMillis() + "ms");
            }
            this.timeout = timeout;
            return this;
        }

        /** Roughly the most heap for the usage that this instance keeps against an outage. By default as in memory. */
        public Builder maxMemory(long bytes) {
            this.maxBytes = bytes;
            return this;
        }

        /** Certificates and protocols, for URIs that ask for TLS. */
        public Builder sslOptions(SslOptions sslOptions) {
            this.sslOptions = sslOptions;
            return this;
        }

        /** The longest wait for a connection and its handshake. Never less than a second, or three timeouts. */
        public Builder connectTimeout(Duration connectTimeout) {
            this.connectTimeout = connectTimeout;
            return this;
        }

        /** Maps each address that is connected to, also those that a Cluster or a sentinel names. */
        public Builder socketAddressResolver(SocketAddressResolver resolver) {
            this.resolver = resolver;
            return this;
        }

        /**
         * Where a private folder is made for usage that could not be written back when the store closed. By default in
         * both the temporary folder and {@code ~/.local/state}.
         */
        public Builder saveFolder(Path folder) {
            this.saveFolders = List.of(folder);
            return this;
        }

        /**
         * Hears what became of such usage. By default the JDK's log, which drops lines while the JVM shuts down.
         *
         * @hidden
         */
        public Builder stopLog(Consumer<String> stopLog) {
            this.stopLog = stopLog;
            return this;
        }

        /**
         * Connects and loads the script, which blocks for a few seconds at most. If Redis is away, the store starts in
         * an outage and connects when it can.
         *
         * @throws StoreException if Redis rejects the credentials, the permissions or the settings
         */
        public RedisStore connect() {
            return new RedisStore(this);
        }
    }
}
