package dev.ratelimit.redis;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.ratelimit.store.Digest;
import dev.ratelimit.store.StoreException;
import dev.ratelimit.store.StoreStatus;
import io.lettuce.core.cluster.SlotHash;
import java.lang.System.Logger;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Knows the node of each slot, and follows failovers and migrations. */
final class Router implements AutoCloseable {

    private static final Logger LOG = System.getLogger(RedisStore.class.getName());
    private static final long REFRESH_NANOS = SECONDS.toNanos(1);
    private static final long URGENT_REFRESH_NANOS = MILLISECONDS.toNanos(200);
    private static final int URGENT_REFRESHES_PER_INFORMANT = 10;

    /** A node that is importing its first slot is named only by redirects. */
    private static final long REDIRECT_MEMORY_NANOS = SECONDS.toNanos(5);

    private final Topology topology;
    private final Connector connector;
    private final Script script;
    private final Availability discovery;
    private final AtomicReferenceArray<@Nullable Server> bySlot;
    private final Map<Address, Server> nodes = new ConcurrentHashMap<>();
    private final Map<Address, Long> redirectedAt = new ConcurrentHashMap<>();
    private volatile boolean closed;
    private long refreshedAt;
    private int urgentRefreshes;

    Router(Topology topology, Connector connector, Script script) {
        this.topology = topology;
        this.connector = connector;
        this.script = script;
        this.discovery = new Availability(topology.toString());
        this.bySlot = new AtomicReferenceArray<>(script.keys().clustered() ? SlotHash.SLOT_COUNT : 1);
    }

    /**
     * Gives every primary one attempt to connect.
     *
     * @throws StoreException if a server rejects us
     */
    void start() {
        refresh();
        nodes.values().forEach(Server::awaitFirstAttempt);
        StoreStatus status = status();
        if (status.state() == StoreStatus.State.REJECTED) {
            throw new StoreException(status.detail());
        }
    }

    int slot(Digest caller) {
        return script.keys().slot(caller);
    }

    /** The lane for a slot, or null while its node is away. */
    @Nullable
    BatchingConnection lane(int slot, long deadline) {
        Server node = bySlot.get(slot);
        return node == null ? null : node.lane(deadline);
    }

    @Nullable
    BatchingConnection follow(Answer.Redirect redirect, int slot, long deadline) {
        redirectedAt.put(redirect.to(), System.nanoTime());
        Server node = nodes.computeIfAbsent(redirect.to(), address -> started(node(address)));
        if (redirect.forGood()) {
            bySlot.set(slot, node);
        }
        return node.lane(deadline);
    }

    /** While primaries are known, it does not matter to requests that no informant answers. */
    StoreStatus status() {
        return nodes.values().stream()
                .map(Server::status)
                .max(Comparator.comparing(StoreStatus::state))
                .orElseGet(discovery::status);
    }

    void refreshIfDue() {
        boolean urgent = status().state() != StoreStatus.State.AVAILABLE;
        if (!topology.fixed() && System.nanoTime() - refreshedAt >= (urgent ? URGENT_REFRESH_NANOS : REFRESH_NANOS)) {
            if (urgent && ++urgentRefreshes % URGENT_REFRESHES_PER_INFORMANT == 0) {
                topology.changeInformant();
            }
            refresh();
        }
    }

    @Override
    public void close() {
        closed = true;
        nodes.values().forEach(Server::close);
    }

    @Override
    public String toString() {
        return topology.toString();
    }

    private void refresh() {
        try {
            adopt(topology.read());
            discovery.up();
        } catch (RuntimeException e) {
            if (!closed && nodes.isEmpty()) {
                discovery.down(Failure.of(e));
            }
        }
        refreshedAt = System.nanoTime();
    }

    private void adopt(List<Topology.Range> ranges) {
        Set<Address> wanted = new HashSet<>();
        List<Server> added = new ArrayList<>();
        for (Topology.Range range : ranges) {
            wanted.add(range.primary());
            Server node = nodes.computeIfAbsent(range.primary(), address -> {
                added.add(node(address));
                return added.get(added.size() - 1);
            });
            IntStream.rangeClosed(range.from(), range.to()).forEach(slot -> bySlot.set(slot, node));
        }
        added.forEach(this::started);

        redirectedAt.values().removeIf(time -> System.nanoTime() - time > REDIRECT_MEMORY_NANOS);
        nodes.forEach((address, node) -> {
            boolean useful = redirectedAt.containsKey(address) && node.status().state() == StoreStatus.State.AVAILABLE;
            if (!wanted.contains(address) && !useful) {
                LOG.log(Level.INFO, "Redis at " + address + " is no longer a primary. The primaries are " + wanted);
                nodes.remove(address);
                node.close();
            }
        });
    }

    private Server node(Address address) {
        return new Server(address, topology.settings(), connector, script, () -> probeCallers(address));
    }

    private Server started(Server node) {
        if (closed) {
            node.close();
        }
        node.start();
        return node;
    }

    /** On a Cluster, a caller of this node. Otherwise two of different slots, which a Cluster node would reject. */
    private List<Digest> probeCallers(Address address) {
        if (!script.keys().clustered()) {
            return List.of(new Digest(0, 0), new Digest(-1, 0));
        }
        Server node = nodes.get(address);
        return List.of(LongStream.range(0, 1 << 16)
                .mapToObj(tag -> new Digest(tag << 46, 0))
                .filter(caller -> Objects.equals(bySlot.get(slot(caller)), node))
                .findFirst()
                .orElse(new Digest(0, 0)));
    }
}
