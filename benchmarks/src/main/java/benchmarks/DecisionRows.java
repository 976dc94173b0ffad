package benchmarks;

import static benchmarks.Contenders.IDS;
import static benchmarks.Contenders.MANY;
import static benchmarks.Pace.TURN;
import static benchmarks.Pace.WARM_UP;

import dev.ratelimit.fixtures.Race;
import dev.ratelimit.fixtures.RedisProcess;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.TransactionResult;
import io.lettuce.core.api.sync.RedisCommands;
import java.util.List;
import java.util.Locale;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** This limiter and its peers, called directly. */
final class DecisionRows {

    private final RedisProcess redis;
    private final Contenders contenders;

    DecisionRows(RedisProcess redis) {
        this.redis = redis;
        this.contenders = new Contenders(Deployment.of(redis), 4);
    }

    void run() {
        contenders.policies(", on one Redis", row -> {
            row.compare("p99", Ours.NAME, Sample::p99, false, Contenders::isPeer);
            row.compare("Redis CPU per decision", Ours.NAME, Sample::redisCpuPerRequest, false, Contenders::isPeer);
        });
        contenders.row("One busy caller through four clients", clients -> onAll(clients, "busy", Contender.AMPLE));
        // Between its turns a bucket refills to its burst of 5, and during one by a request a second.
        contenders.row(
                "A flood from a caller that is refused",
                clients -> onAll(clients.subList(0, 1), "flood", 5),
                row -> Contenders.throughput(
                        row.run(WARM_UP, TURN, sample -> sample.admitted() <= 5 + Math.ceil(sample.seconds()))));
        contenders.row(
                "One thread",
                clients ->
                        Contenders.on(new Threads(1), IDS.length, clients.get(0).bucket("one", IDS, Contender.AMPLE)),
                row -> {
                    RedisCommands<String, String> bare = redis.admin();
                    row.add(
                                    "PING",
                                    Contenders.on(
                                            new Threads(1),
                                            1,
                                            caller -> bare.ping().equals("PONG")))
                            .run(WARM_UP, TURN);
                    row.compare("Median latency", Ours.NAME, Sample::median, false, "PING"::equals);
                });
        contenders.row(
                "Asynchronous calls, 1,000 in flight",
                clients -> new InFlight(1_000, IDS.length, clients.get(0).asyncBucket(IDS)));
        contenders.row(
                "A slot taken and released", clients -> ifAble(clients.get(0).slot(IDS)));
        contenders.row("Reserve and settle", clients -> ifAble(clients.get(0).reserveAndSettle(IDS)));
        if (Row.wanted("Redis memory")) {
            memory();
        }
    }

    private void memory() {
        System.out.println(
                "\n### Redis memory per caller of one bucket\n\n| | MEMORY USAGE, bytes | Share of used_memory, bytes |\n|---|--:|--:|");
        contenders.byName.forEach((name, clients) -> {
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
            Results.add("Redis memory", name, "MEMORY USAGE", (double) usage / IDS.length);
            Results.add("Redis memory", name, "used_memory", (double) growth / IDS.length);
        });
    }

    private static long usedMemory(String info) {
        return Long.parseLong(info.replaceAll("(?s).*\\bused_memory:(\\d+).*", "$1"));
    }

    private static @Nullable Turn ifAble(@Nullable IntPredicate limiter) {
        return limiter == null ? null : Contenders.on(MANY, IDS.length, limiter);
    }

    private static Turn onAll(List<Contender> clients, String name, int burst) {
        List<IntPredicate> buckets = clients.stream()
                .map(client -> client.bucket(name, new String[] {"acme"}, burst))
                .toList();
        return MANY.on(
                1, (thread, caller) -> buckets.get(thread % buckets.size()).test(0));
    }
}
