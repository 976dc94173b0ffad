package dev.ratelimit.redis;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.lettuce.core.pubsub.RedisPubSubAdapter;
import io.lettuce.core.pubsub.StatefulRedisPubSubConnection;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Hears of a failover as it begins. The replica stops copying when it is promoted, but the sentinels name it only a
 * second later, and the old primary takes writes for longer still. So the store moves when the replica is chosen. Only
 * the sentinel that leads a failover tells of that, so each one is listened to.
 */
final class SentinelEvents {

    /** Until the sentinels can be relied on to give the same answer. */
    private static final long MEMORY_NANOS = SECONDS.toNanos(5);

    private static final long CHECK_NANOS = SECONDS.toNanos(2);

    private record Announcement(Address primary, long at) {}

    /** A connection, and its answer to the latest command. */
    private record Subscription(
            CompletableFuture<StatefulRedisPubSubConnection<String, String>> connection, CompletableFuture<?> answer) {}

    private final Seeds seeds;
    private final Connector connector;
    private final Consumer<Address> onAnnouncement;
    private final Map<Address, Subscription> subscriptions = new HashMap<>();
    private volatile @Nullable Announcement latest;
    private long checkedAt = System.nanoTime() - CHECK_NANOS;

    /** The listener runs on the I/O thread. */
    SentinelEvents(Seeds seeds, Connector connector, Consumer<Address> onAnnouncement) {
        this.seeds = seeds;
        this.connector = connector;
        this.onAnnouncement = onAnnouncement;
    }

    /** The primary of a failover that is under way, or null. */
    @Nullable
    Address announced() {
        Announcement announcement = latest;
        return announcement == null || System.nanoTime() - announcement.at() > MEMORY_NANOS
                ? null
                : announcement.primary();
    }

    /** Renews subscriptions that have failed or fallen silent. To be called often. */
    synchronized void keepListening() {
        if (seeds.kind() == Seeds.Kind.SENTINEL && System.nanoTime() - checkedAt >= CHECK_NANOS) {
            checkedAt = System.nanoTime();
            seeds.addresses().forEach(sentinel -> subscriptions.compute(sentinel, this::checked));
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private Subscription checked(Address sentinel, @Nullable Subscription old) {
        if (old != null) {
            if (old.answer().isDone()
                    && !old.answer().isCompletedExceptionally()
                    && old.connection().join().isOpen()) {
                return new Subscription(
                        old.connection(), old.connection().join().async().ping().toCompletableFuture());
            }
            old.connection().thenAccept(StatefulRedisPubSubConnection::closeAsync);
        }
        var connection = connector.subscriber(sentinel, seeds.settingsOf(sentinel));
        return new Subscription(connection, connection.thenCompose(open -> {
            open.addListener(new RedisPubSubAdapter<>() {
                @Override
                public void message(String pattern, String event, String text) {
                    heard(sentinel, event, text.split(" ", -1));
                }
            });
            return open.async().psubscribe("*");
        }));
    }

    private void heard(Address sentinel, String event, String[] words) {
        String name = seeds.settings().getSentinelMasterId();
        if (event.equals("+selected-slave") && words.length > 5 && words[5].equals(name)) {
            // slave <id> <host> <port> @ <name> <host> <port>
            announce(sentinel.peer(words[2], Integer.parseInt(words[3])));
        } else if (event.equals("+switch-master") && words.length > 4 && words[0].equals(name)) {
            // <name> <old host> <old port> <host> <port>
            announce(sentinel.peer(words[3], Integer.parseInt(words[4])));
        } else if (event.startsWith("-failover-abort") && words.length > 1 && words[1].equals(name)) {
            // master <name> <host> <port>
            latest = null;
        }
    }

    private void announce(Address primary) {
        latest = new Announcement(primary, System.nanoTime());
        onAnnouncement.accept(primary);
    }
}
