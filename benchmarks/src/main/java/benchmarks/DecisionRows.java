package benchmarks;

import dev.ratelimit.fixtures.Race;
import dev.ratelimit.fixtures.RedisProcess;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.TransactionResult;
import io.lettuce.core.api.sync.RedisCommands;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** This limiter and its peers, called directly. */
final class DecisionRows {

    private static final Duration WARM_UP = Duration.ofSeconds(Integer.getInteger("warm", 3));
    private static final Duration TURN = Duration.ofSeconds(2);
    private static final Threads MANY = new Threads(64);
    private static final String[] IDS = Contender.ids("account-", 10_000);

    private final RedisProcess redis;
    private final Map<String, List<Contender>> contenders = new LinkedHashMap<>();

    DecisionRows(RedisProcess redis) {
        this.redis = redis;
        enter(Ours.NAME, () -> new Ours(redis));
        enter("Bucket4j", () -> new Bucket4jPeer(redis.url(), false));
        enter("Bucket4j, batching", () -> new Bucket4jPeer(redis.url(), true));
        enter("Redisson", () -> new RedissonPeer(redis.url()));
        enter("Spring Cloud Gateway", () -> new GatewayPeer(redis.port()));
    }

    void run() {
        row(
                "One bucket, 10,000 callers",
                MANY,
                IDS.length,
                clients -> onOne(clients.get(0).bucket("one", IDS, Contender.AMPLE)),
                row -> {
                    throughput(row.run(WARM_UP.multipliedBy(3), TURN));
                    row.compare("p99", Ours.NAME, Sample::p99, false, DecisionRows::isPeer);
                    row.compare(
                            "Redis CPU per decision",
                            Ours.NAME,
                            sample -> sample.redisMicros() / sample.done(),
                            false,
                            DecisionRows::isPeer);
                });
        String[] addresses = IntStream.range(0, IDS.length)
                .mapToObj(i -> "10.0." + i / 256 + "." + i % 256)
                .toArray(String[]::new);
        row(
                "The booking policy, 10,000 callers",
                MANY,
                IDS.length,
                clients -> onOne(clients.get(0).booking(IDS, addresses)),
                row -> throughput(row.run(WARM_UP, TURN)));
        row(
                "One busy caller through four clients",
                MANY,
                1,
                clients -> onAll(clients, "busy", Contender.AMPLE),
                row -> throughput(row.run(WARM_UP, TURN)));
        // Between its turns a bucket refills to its burst of 5, and during one by a request a second.
        row(
                "A flood from a caller that is refused",
                MANY,
                1,
                clients -> onAll(clients.subList(0, 1), "flood", 5),
                row -> throughput(
                        row.run(WARM_UP, TURN, sample -> sample.admitted() <= 5 + Math.ceil(sample.seconds()))));
        row(
                "One thread",
                new Threads(1),
                IDS.length,
                clients -> onOne(clients.get(0).bucket("one", IDS, Contender.AMPLE)),
                row -> {
                    RedisCommands<String, String> bare = redis.admin();
                    row.add(
                                    "PING",
                                    new Threads(1)
                                            .on(
                                                    1,
                                                    (thread, caller) ->
                                                            bare.ping().equals("PONG")))
                            .run(WARM_UP, TURN);
                    row.compare("Median latency", Ours.NAME, Sample::median, false, "PING"::equals);
                });
        if (Row.wanted("Redis memory")) {
            memory();
        }
    }

    private void memory() {
        System.out.println(
                "\n### Redis memory per caller of one bucket\n\n| | MEMORY USAGE, bytes | Share of used_memory, bytes |\n|---|--:|--:|");
        contenders.forEach((name, clients) -> {
            redis.admin().flushall();
            IntPredicate bucket = clients.get(0).bucket("m", IDS, Contender.AMPLE);
            // Ten requests each, so that no key expires while the rest are written.
            Race.run(
                    64,
                    IDS.length,
                    caller -> IntStream.range(0, 10)
                            .filter(i -> bucket.test(caller))
                            .count());
            long usage = redis.admin()
                    .<Long>eval(
                            "local sum = 0 for _, key in ipairs(redis.call('KEYS', '*')) do sum = sum + redis.call('MEMORY', 'USAGE', key) end return sum",
                            ScriptOutputType.INTEGER);
            if (redis.admin().dbsize() < IDS.length) {
                throw new IllegalStateException(name + " has lost keys");
            }
            // One transaction, so that no client's buffer grows or shrinks in between.
            redis.admin().multi();
            redis.admin().info("memory");
            redis.admin().flushall();
            redis.admin().info("memory");
            TransactionResult infos = redis.admin().exec();
            long growth = usedMemory(infos.get(0)) - usedMemory(infos.get(2));
            System.out.printf(Locale.ROOT, "| %s | %d | %d |%n", name, usage / IDS.length, growth / IDS.length);
        });
    }

    private static long usedMemory(String info) {
        return Long.parseLong(info.replaceAll("(?s).*\\bused_memory:(\\d+).*", "$1"));
    }

    private void enter(String name, Supplier<Contender> client) {
        if (Pattern.compile(System.getProperty("contenders", "")).matcher(name).find()) {
            contenders.put(name, Stream.generate(client).limit(4).toList());
        }
    }

    private void row(
            String title,
            Threads threads,
            int callers,
            Function<List<Contender>, Threads.Work> work,
            Consumer<Row> then) {
        if (Row.wanted(title)) {
            redis.admin().flushall();
            Row row = new Row(redis, title);
            contenders.forEach((name, clients) -> row.add(name, threads.on(callers, work.apply(clients))));
            then.accept(row);
        }
    }

    private static boolean isPeer(String name) {
        return !name.equals(Ours.NAME);
    }

    private static void throughput(Row row) {
        row.compare("Decisions per second", Ours.NAME, Sample::perSecond, true, DecisionRows::isPeer);
    }

    private static Threads.Work onOne(IntPredicate limiter) {
        return (thread, caller) -> limiter.test(caller);
    }

    private static Threads.Work onAll(List<Contender> clients, String name, int burst) {
        List<IntPredicate> buckets = clients.stream()
                .map(client -> client.bucket(name, new String[] {"acme"}, burst))
                .toList();
        return (thread, caller) -> buckets.get(thread % buckets.size()).test(0);
    }
}
