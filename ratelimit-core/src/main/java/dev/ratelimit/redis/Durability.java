package dev.ratelimit.redis;

import io.lettuce.core.api.StatefulRedisConnection;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How a server may lose usage, in sentences for its operator.
 *
 * @param eviction set if it drops keys when it is full, which harms every limit
 * @param quotaRisks what matters only for usage that must last
 */
record Durability(@Nullable String eviction, List<String> quotaRisks) {

    private static final Pattern EVICTING =
            Pattern.compile("(?s)\\bmaxmemory:[1-9].*\\bmaxmemory_policy:((?:volatile|allkeys)-\\w+)");

    Stream<String> risks(boolean holdsQuotas) {
        return Stream.concat(Stream.ofNullable(eviction), holdsQuotas ? quotaRisks.stream() : Stream.empty());
    }

    /** Asks on a connection of its own, which a proxy may close. Blocks. Returns null if it cannot connect. */
    static @Nullable Durability of(Address address, Supplier<StatefulRedisConnection<byte[], byte[]>> connect) {
        String info = "";
        String snapshots = null;
        StatefulRedisConnection<byte[], byte[]> connection;
        try {
            connection = connect.get();
        } catch (RuntimeException askedAgainLater) {
            return null;
        }
        try (connection) {
            info = connection.sync().info();
            snapshots = connection.sync().configGet("save").get("save");
        } catch (RuntimeException blocked) {
            // Managed services often block CONFIG, and proxies INFO too. What is not told is reported as such.
        }
        String server = "Redis at " + address;
        List<String> risks = new ArrayList<>();
        if (!info.contains("maxmemory_policy:")) {
            risks.add(server + " holds quotas, and does not tell its eviction policy. Make sure that it is noeviction,"
                    + " and that the data is kept over a restart");
        }
        if (info.contains("aof_enabled:0") && (snapshots == null || snapshots.isEmpty())) {
            risks.add(server + " holds quotas, and has no persistence" + (snapshots == null ? " that it reports" : "")
                    + ", so a restart would give callers their quotas back. Set appendonly yes");
        }
        Matcher evicting = EVICTING.matcher(info);
        return new Durability(
                evicting.find()
                        ? server + " has maxmemory-policy " + evicting.group(1) + ", so when it is full it may drop"
                                + " rate-limit keys, and callers would get their quotas back. Set noeviction, or give"
                                + " the limiter a Redis of its own"
                        : null,
                List.copyOf(risks));
    }
}
