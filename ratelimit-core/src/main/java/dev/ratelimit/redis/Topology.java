package dev.ratelimit.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisCommandTimeoutException;
import io.lettuce.core.RedisException;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.api.sync.RedisCommands;
import io.lettuce.core.cluster.SlotHash;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.output.SocketAddressOutput;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.CommandType;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds out which primary has which slots, by asking a sentinel, a Cluster node, or each of some replicas. Lettuce's
 * own connections for those are not used: they depend on its reconnection, and hide which server has failed.
 *
 * <p>Whether there is a Cluster is found out by trying. An endpoint that redirects is part of one, and a seed that will
 * not name slots is a single endpoint, whatever they were configured as.
 */
final class Topology {

    /** A primary's slots, both ends included. */
    record Range(int from, int to, Address primary) {}

    record Layout(boolean clustered, List<Range> ranges) {

        static Layout of(Address only) {
            return new Layout(false, List.of(new Range(0, SlotHash.SLOT_COUNT - 1, only)));
        }
    }

    private final Seeds seeds;
    private final Connector connector;

    private List<Address> informants;
    private int current;
    private boolean first = true;
    private @Nullable StatefulRedisConnection<byte[], byte[]> connection;

    /** Set while there is one endpoint, and nobody to ask about it. */
    private @Nullable Address endpoint;

    private boolean slotsSeen;

    Topology(Seeds seeds, Connector connector) {
        this.seeds = seeds;
        this.connector = connector;
        this.informants = seeds.addresses();
        this.endpoint = seeds.kind() == Seeds.Kind.ENDPOINT ? informants.get(0) : null;
    }

    /**
     * Asks the informants in turn. Blocks.
     *
     * @param failing whether a server does not serve, so that a Cluster's seeds are worth asking again
     * @throws RuntimeException if none answers
     */
    synchronized Layout read(boolean failing) {
        if (endpoint != null && !(failing && seeds.kind() == Seeds.Kind.CLUSTER)) {
            return Layout.of(endpoint);
        }
        return askInTurn(false);
    }

    /** As {@link #read}, for an endpoint that has redirected. */
    synchronized Layout readCluster() {
        if (seeds.kind() != Seeds.Kind.ENDPOINT && seeds.kind() != Seeds.Kind.CLUSTER) {
            throw new Failure.Known(Failure.Kind.REJECTED, "it is part of a Cluster. Name it by its URL alone");
        }
        return askInTurn(true);
    }

    /** An informant that is cut off from the others would go on naming a failed primary. */
    synchronized void changeInformant() {
        current = (current + 1) % informants.size();
        disconnect();
    }

    private Layout askInTurn(boolean redirected) {
        RuntimeException failure = null;
        for (int tries = informants.size(); tries > 0; tries--) {
            try {
                return ask(informants.get(current), redirected);
            } catch (RuntimeException e) {
                failure = failure != null && Failure.of(failure).rejected() ? failure : e;
                changeInformant();
            } finally {
                first = false;
            }
        }
        throw requireNonNull(failure);
    }

    private Layout ask(Address informant, boolean redirected) {
        if (connection == null) {
            connection = connector.connect(informant, seeds.settingsOf(informant), first);
        }
        RedisCommands<byte[], byte[]> commands = connection.sync();
        return switch (seeds.kind()) {
            case SENTINEL -> Layout.of(namedPrimary(informant, commands));
            case REPLICATED -> {
                if (!text(commands.role().get(0)).equals("master")) {
                    throw new RedisException("none of them is a primary");
                }
                yield Layout.of(informant);
            }
            case ENDPOINT, CLUSTER -> clusterOrEndpoint(informant, commands, redirected);
        };
    }

    private Address namedPrimary(Address sentinel, RedisCommands<byte[], byte[]> commands) {
        String name = seeds.settings().getSentinelMasterId();
        SocketAddress reply = commands.dispatch(
                CommandType.SENTINEL,
                new SocketAddressOutput<>(ByteArrayCodec.INSTANCE),
                new CommandArgs<>(ByteArrayCodec.INSTANCE)
                        .add("get-master-addr-by-name")
                        .add(name));
        if (!(reply instanceof InetSocketAddress primary)) {
            throw new RedisCommandExecutionException("No such master: " + name);
        }
        return sentinel.peer(primary.getHostString(), primary.getPort());
    }

    private Layout clusterOrEndpoint(Address informant, RedisCommands<byte[], byte[]> commands, boolean redirected) {
        try {
            Layout layout = new Layout(true, slots(informant, commands.clusterSlots()));
            slotsSeen = true;
            endpoint = null;
            return layout;
        } catch (RedisException e) {
            boolean refused = slotsSeen ? Failure.of(e).unsupported() : !(e instanceof RedisCommandTimeoutException);
            if (redirected || !refused) {
                throw e;
            }
            disconnect();
            slotsSeen = false;
            endpoint = informant;
            return Layout.of(informant);
        }
    }

    /**
     * Each entry is two slot numbers, the primary, and its replicas. Lettuce's {@code ClusterSlotsParser} throws for a node
     * with no host, which is how Redis says "the host that you asked".
     */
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
        known.addAll(seeds.addresses());
        informants = List.copyOf(known);
        current = 0;
        return ranges;
    }

    private void disconnect() {
        if (connection != null) {
            connection.close();
            connection = null;
        }
    }

    private static String text(@Nullable Object value) {
        return value instanceof byte[] bytes ? new String(bytes, UTF_8) : "";
    }

    private static int number(Object value) {
        return ((Number) value).intValue();
    }
}
