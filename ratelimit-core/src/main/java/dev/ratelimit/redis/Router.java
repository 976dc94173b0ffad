package dev.ratelimit.redis;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.ratelimit.internal.Digest;
import dev.ratelimit.store.StoreException;
import dev.ratelimit.store.StoreStatus;
import io.lettuce.core.RedisURI;
import io.lettuce.core.cluster.SlotHash;
import java.lang.System.Logger;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Knows the server of each caller, and follows failovers and migrations. */
final class Router {

    private static final Logger LOG = System.getLogger(RedisStore.class.getName());
    private static final long REFRESH_NANOS = SECONDS.toNanos(1);
    private static final long URGENT_REFRESH_NANOS = MILLISECONDS.toNanos(200);
    private static final int URGENT_REFRESHES_PER_INFORMANT = 10;

    /** A node that is importing its first slot is named only by redirects. */
    private static final long REDIRECT_MEMORY_NANOS = SECONDS.toNanos(5);

    private final Seeds seeds;
    private final Connector connector;
    private final Script script;
    private final Topology topology;
    private final SentinelEvents sentinels;
    private final Availability discovery;
    private final AtomicReferenceArray<@Nullable Server> bySlot = new AtomicReferenceArray<>(SlotHash.SLOT_COUNT);
    private final Map<Address, Server> servers = new ConcurrentHashMap<>();
    private final Map<Address, Long> redirectedAt = new ConcurrentHashMap<>();

    /** Closed, and perhaps waiting for replies. Guarded by this. */
    private final List<Server> retired = new ArrayList<>();

    private volatile boolean clustered;
    private volatile Sharing sharing = Sharing.ALL;
    private volatile boolean started;
    private volatile boolean closed;
    private Set<Address> reported = Set.of();
    private long refreshedAt;
    private int urgentRefreshes;

    Router(Seeds seeds, Connector connector, Script script) {
        this.seeds = seeds;
        this.connector = connector;
        this.script = script;
        this.topology = new Topology(seeds, connector);
        this.sentinels = new SentinelEvents(seeds, connector, primary -> adopt(Topology.Layout.of(primary)));
        this.discovery = new Availability(seeds.toString());
    }

    /**
     * Gives every primary one attempt to connect.
     *
     * @throws StoreException if a server rejects us
     */
    void start() {
        refresh(false);
        // An endpoint that turns out to be part of a Cluster gives way to the primaries.
        for (int round = 0; round < 2; round++) {
            List.copyOf(servers.values()).forEach(server -> server.firstAttempt.join());
        }
        reported = Set.copyOf(servers.keySet());
        started = true;
        StoreStatus status = status();
        if (status.state() == StoreStatus.State.REJECTED) {
            throw new StoreException(status.detail());
        }
    }

    RedisURI settings() {
        return seeds.settings();
    }

    @Nullable
    Server server(Digest caller) {
        return bySlot.get(clustered ? Keys.slot(caller) : 0);
    }

    Collection<Server> servers() {
        return servers.values();
    }

    Sharing sharing() {
        return sharing;
    }

    void found(Sharing sharing) {
        this.sharing = sharing;
    }

    synchronized @Nullable Server follow(Request.Redirect redirect, Digest caller) {
        if (closed || !clustered) {
            return null;
        }
        redirectedAt.put(redirect.to(), System.nanoTime());
        boolean known = servers.containsKey(redirect.to());
        Server server = servers.computeIfAbsent(redirect.to(), this::newServer);
        if (redirect.forGood()) {
            bySlot.set(Keys.slot(caller), server);
        }
        if (!known) {
            server.start();
        }
        return server;
    }

    /** Replaces an endpoint that redirects with its Cluster's primaries. Returns why not, if it stays. Blocks. */
    Failure discoverCluster() {
        try {
            synchronized (topology) {
                adopt(topology.readCluster());
            }
            return Failure.away("it is part of a Cluster");
        } catch (RuntimeException e) {
            Failure failure = Failure.of(e);
            return new Failure(failure.kind(), "it redirects, and does not name the other nodes: " + failure.reason());
        }
    }

    /** A made-up caller whose keys are on the server, if any are. */
    Digest callerOf(Server server) {
        return LongStream.range(0, clustered ? 1 << 16 : 0)
                .mapToObj(Keys::callerWithTag)
                .filter(caller -> server.equals(server(caller)))
                .findFirst()
                .orElse(Keys.callerWithTag(0));
    }

    /** While primaries are known, it does not matter to requests that no informant answers. */
    StoreStatus status() {
        if (closed) {
            return new StoreStatus(StoreStatus.State.OUTAGE, "the store has been stopped");
        }
        return servers.values().stream()
                .map(Server::status)
                .max(Comparator.comparing(StoreStatus::state))
                .orElseGet(discovery::status);
    }

    /** Blocks. */
    void refreshIfDue() {
        boolean urgent = status().state() != StoreStatus.State.AVAILABLE;
        if (System.nanoTime() - refreshedAt >= (urgent ? URGENT_REFRESH_NANOS : REFRESH_NANOS)) {
            if (urgent && ++urgentRefreshes % URGENT_REFRESHES_PER_INFORMANT == 0) {
                topology.changeInformant();
            }
            refresh(urgent);
        }
        Set<Address> primaries = Set.copyOf(servers.keySet());
        if (!primaries.containsAll(reported)) {
            LOG.log(Level.INFO, "The Redis primaries are now " + primaries);
        }
        reported = primaries;
    }

    boolean closed() {
        return closed;
    }

    /** Waits for the requests that were submitted, for about one timeout at most. */
    void close() {
        List<Server> all;
        synchronized (this) {
            closed = true;
            all = new ArrayList<>(retired);
            all.addAll(servers.values());
        }
        long end = System.nanoTime() + connector.timeout().toNanos();
        all.forEach(server -> server.close(false));
        all.forEach(server -> server.awaitClosed(end));
    }

    private void refresh(boolean failing) {
        try {
            sentinels.keepListening();
            // Under one lock, so that an older layout is never adopted after a newer one.
            synchronized (topology) {
                adopt(topology.read(failing));
            }
            discovery.up();
        } catch (RuntimeException e) {
            if (!closed && servers.isEmpty()) {
                discovery.down(Failure.of(e));
            }
        }
        refreshedAt = System.nanoTime();
    }

    /** Does not block, since the I/O thread needs the same lock. */
    private synchronized void adopt(Topology.Layout asked) {
        if (closed) {
            return;
        }
        Address announced = sentinels.announced();
        Topology.Layout layout = announced == null ? asked : Topology.Layout.of(announced);
        Set<Address> wanted = new HashSet<>();
        layout.ranges().forEach(range -> wanted.add(range.primary()));
        redirectedAt.values().removeIf(time -> System.nanoTime() - time > REDIRECT_MEMORY_NANOS);
        List<Server> unwanted = servers.values().stream()
                .filter(server -> server.clustered != layout.clustered()
                        || !(wanted.contains(server.address) || isImporting(server)))
                .toList();

        clustered = layout.clustered();
        sharing = clustered ? Sharing.TAG : sharing;
        List<Server> added = new ArrayList<>();
        for (Topology.Range range : layout.ranges()) {
            Server known = servers.get(range.primary());
            Server server = known == null || unwanted.contains(known) ? newServer(range.primary()) : known;
            if (!server.equals(known)) {
                servers.put(server.address, server);
                added.add(server);
            }
            IntStream.rangeClosed(range.from(), range.to()).forEach(slot -> bySlot.lazySet(slot, server));
        }
        added.forEach(Server::start);

        retired.removeIf(Server::finished);
        for (Server server : unwanted) {
            servers.remove(server.address, server);
            server.close(true);
            retired.add(server);
        }
    }

    private boolean isImporting(Server server) {
        return redirectedAt.containsKey(server.address) && server.status().state() == StoreStatus.State.AVAILABLE;
    }

    private Server newServer(Address address) {
        return new Server(address, clustered, started, this, connector, script);
    }
}
