package dev.ratelimit.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisException;
import io.lettuce.core.RedisURI;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.api.sync.RedisCommands;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.output.ArrayOutput;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.CommandType;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds out which primary has which slots, by asking a sentinel or a Cluster node. Without a Cluster there is one
 * slot. Lettuce's own Sentinel and Cluster connections are not used: they depend on its reconnection, and hide which
 * node has failed.
 */
final class Topology {

    /** A primary's slots, both ends included. */
    record Range(int from, int to, Address primary) {}

    private final RedisURI settings;
    private final boolean clustered;
    private final Connector connector;

    /** Who can be asked, and with which credentials. Empty for a single server. */
    private final Map<Address, RedisURI> seeds = new LinkedHashMap<>();

    private List<Address> informants;
    private int current;
    private boolean first = true;
    private @Nullable StatefulRedisConnection<byte[], byte[]> connection;

    private Topology(RedisURI settings, List<RedisURI> seeds, boolean clustered, Connector connector) {
        this.settings = settings;
        this.clustered = clustered;
        this.connector = connector;
        seeds.forEach(seed -> this.seeds.put(Address.of(seed), seed));
        this.informants = List.copyOf(this.seeds.keySet());
    }

    static Topology of(List<RedisURI> servers, boolean clustered, Connector connector) {
        RedisURI settings = servers.get(0);
        return new Topology(settings, clustered ? servers : settings.getSentinels(), clustered, connector);
    }

    /** The credentials, TLS settings and database of every primary. */
    RedisURI settings() {
        return settings;
    }

    boolean fixed() {
        return seeds.isEmpty();
    }

    /**
     * Asks the informants in turn. Blocks.
     *
     * @throws RuntimeException if none answers
     */
    synchronized List<Range> read() {
        if (fixed()) {
            return List.of(new Range(0, 0, Address.of(settings)));
        }
        RuntimeException failure = null;
        for (int tries = informants.size(); tries > 0; tries--) {
            try {
                return ask(informants.get(current % informants.size()));
            } catch (RuntimeException e) {
                failure = failure != null && Failure.of(failure).rejected() ? failure : e;
                changeInformant();
            } finally {
                first = false;
            }
        }
        throw requireNonNull(failure);
    }

    /** An informant that is cut off from the others would go on naming a failed primary. */
    synchronized void changeInformant() {
        current = (current + 1) % Math.max(1, informants.size());
        if (connection != null) {
            connection.close();
            connection = null;
        }
    }

    @Override
    public String toString() {
        if (fixed()) {
            return "Redis at " + Address.of(settings);
        }
        return (clustered ? "Redis Cluster" : "Redis Sentinel for '" + settings.getSentinelMasterId() + "'") + " at "
                + seeds.keySet();
    }

    private List<Range> ask(Address informant) {
        if (connection == null) {
            connection =
                    connector.connect(informant, clustered ? settings : requireNonNull(seeds.get(informant)), first);
        }
        RedisCommands<byte[], byte[]> commands = connection.sync();
        return clustered ? slots(informant, commands.clusterSlots()) : primary(informant, commands);
    }

    private List<Range> primary(Address sentinel, RedisCommands<byte[], byte[]> commands) {
        String name = settings.getSentinelMasterId();
        List<Object> reply = commands.dispatch(
                CommandType.SENTINEL,
                new ArrayOutput<>(ByteArrayCodec.INSTANCE),
                new CommandArgs<>(ByteArrayCodec.INSTANCE)
                        .add("get-master-addr-by-name")
                        .add(name));
        if (reply.size() < 2) {
            throw new RedisCommandExecutionException("No such master: " + name);
        }
        return List.of(new Range(0, 0, sentinel.peer(text(reply.get(0)), Integer.parseInt(text(reply.get(1))))));
    }

    /** Each entry is two slot numbers, the primary, and its replicas. */
    private List<Range> slots(Address informant, List<Object> reply) {
        List<Range> ranges = new ArrayList<>();
        Set<Address> known = new LinkedHashSet<>(List.of(informant));
        for (Object element : reply) {
            List<?> entry = (List<?>) element;
            List<Address> nodes = entry.subList(2, entry.size()).stream()
                    .map(node -> (List<?>) node)
                    .map(node -> informant.peer(text(node.get(0)), number(node.get(1))))
                    .toList();
            ranges.add(new Range(number(entry.get(0)), number(entry.get(1)), nodes.get(0)));
            known.addAll(nodes);
        }
        if (ranges.isEmpty()) {
            throw new RedisException("the cluster has no slots yet");
        }
        known.addAll(seeds.keySet());
        informants = List.copyOf(known);
        current = 0;
        return ranges;
    }

    private static String text(@Nullable Object value) {
        return value instanceof byte[] bytes ? new String(bytes, UTF_8) : "";
    }

    private static int number(Object value) {
        return ((Number) value).intValue();
    }
}
