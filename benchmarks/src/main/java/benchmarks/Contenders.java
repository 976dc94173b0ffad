package benchmarks;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** This limiter and its peers on one deployment, and the rows that they run side by side. */
final class Contenders {

    static final Threads MANY = new Threads(64);
    static final String[] IDS = Contender.ids("account-", 10_000);

    private static final String[] ADDRESSES = IntStream.range(0, IDS.length)
            .mapToObj(i -> "10.0." + i / 256 + "." + i % 256)
            .toArray(String[]::new);

    /** So few that each one's sliding window fills its log within the warm-up. */
    private static final String[] BUSY = Contender.ids("busy-", 700);

    final Map<String, List<Contender>> byName = new LinkedHashMap<>();

    private final Deployment redis;

    /** Connects each contender a number of times. */
    Contenders(Deployment redis, int clients) {
        this.redis = redis;
        enter(Ours.NAME, clients, () -> new Ours(redis));
        enter("Bucket4j", clients, () -> new Bucket4jPeer(redis, false));
        enter("Bucket4j, batching", clients, () -> new Bucket4jPeer(redis, true));
        enter("Redisson", clients, () -> new RedissonPeer(redis));
        enter("Spring Cloud Gateway", clients, () -> new GatewayPeer(redis));
    }

    static boolean isPeer(String name) {
        return !name.equals(Ours.NAME);
    }

    static void throughput(Row row) {
        row.compare("Decisions per second", Ours.NAME, Sample::perSecond, true, Contenders::isPeer);
    }

    static Turn on(Threads threads, int callers, IntPredicate limiter) {
        return threads.on(callers, (thread, caller) -> limiter.test(caller));
    }

    /** The main kinds of policy, each on many threads. */
    void policies(String where, Consumer<Row> afterBucket) {
        row(
                "One bucket" + where,
                clients -> on(MANY, IDS.length, clients.get(0).bucket("one", IDS, Contender.AMPLE)),
                row -> {
                    throughput(row.run(Pace.FIRST_WARM_UP, Pace.TURN));
                    afterBucket.accept(row);
                });
        row(
                "A plain rate" + where,
                clients -> on(MANY, IDS.length, clients.get(0).rate("rate", IDS)));
        row(
                "A plain rate with busy callers" + where,
                clients -> on(MANY, BUSY.length, clients.get(0).rate("rate", BUSY)));
        row(
                "The booking policy" + where,
                clients -> on(MANY, IDS.length, clients.get(0).booking(IDS, ADDRESSES)));
    }

    /** Compares the throughput of those that can do the work; the others yield null. */
    void row(String title, Function<List<Contender>, @Nullable Turn> work) {
        row(title, work, row -> throughput(row.run(Pace.WARM_UP, Pace.TURN)));
    }

    void row(String title, Function<List<Contender>, @Nullable Turn> work, Consumer<Row> then) {
        if (Row.wanted(title)) {
            redis.servers().forEach(server -> server.admin().flushall());
            Row row = new Row(redis.servers(), title);
            byName.forEach(
                    (name, clients) -> Optional.ofNullable(work.apply(clients)).ifPresent(turn -> row.add(name, turn)));
            then.accept(row);
        }
    }

    private void enter(String name, int clients, Supplier<Contender> client) {
        if (Pattern.compile(System.getProperty("contenders", "")).matcher(name).find()) {
            byName.put(name, Stream.generate(client).limit(clients).toList());
        }
    }
}
