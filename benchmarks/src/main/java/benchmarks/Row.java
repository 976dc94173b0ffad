package benchmarks;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.fixtures.RedisProcess;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.ToDoubleFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Contenders that do the same work in turns, warmed up and repeated. */
final class Row {

    private static final Pattern ONLY = Pattern.compile(System.getProperty("rows", ""));
    private static final Pattern CPU = Pattern.compile("used_cpu_(?:sys|user):([\\d.]+)");

    private final List<RedisProcess> servers;
    private final String title;
    private final Map<String, Turn> contenders = new LinkedHashMap<>();
    private final Map<String, List<Sample>> samples = new LinkedHashMap<>();
    private int rounds = Pace.ROUNDS;

    Row(List<RedisProcess> servers, String title) {
        this.servers = servers;
        this.title = title;
    }

    static boolean wanted(String title) {
        return ONLY.matcher(title).find();
    }

    Row add(String name, Turn contender) {
        contenders.put(name, contender);
        return this;
    }

    /** For a small difference, which needs many short turns to show through the noise. */
    Row timesAsManyRounds(int factor) {
        rounds *= factor;
        return this;
    }

    /** Runs the row, checks that every decision was admitted, and prints it. */
    Row run(Duration warmUp, Duration turn) {
        return run(warmUp, turn, sample -> sample.admitted() == sample.done());
    }

    Row run(Duration warmUp, Duration turn, Predicate<Sample> admittedRightly) {
        contenders.values().forEach(contender -> Stream.of(warmUp, turn).forEach(contender::take));
        List<String> order = new ArrayList<>(contenders.keySet());
        order.forEach(name -> samples.put(name, new ArrayList<>()));
        for (int round = 0; round < rounds; round++) {
            for (String name : order) {
                double cpu = redisSeconds();
                long calls = scriptCalls();
                Sample sample = requireNonNull(contenders.get(name)).take(turn);
                if (sample.done() == 0 || !admittedRightly.test(sample)) {
                    throw new IllegalStateException(
                            name + " admitted " + sample.admitted() + " of " + sample.done() + " in: " + title);
                }
                samples(name).add(sample.withRedis(1e6 * (redisSeconds() - cpu), scriptCalls() - calls));
            }
            Collections.rotate(order, 1);
        }
        print();
        return this;
    }

    double median(String name, ToDoubleFunction<Sample> figure) {
        return Results.median(samples(name).stream().mapToDouble(figure));
    }

    /** Prints our figure over that of the best among the others: the median of the rounds' ratios, so drift cancels. */
    void compare(
            String label,
            String ours,
            ToDoubleFunction<Sample> figure,
            boolean moreIsBetter,
            Predicate<String> others) {
        Comparator<String> byFigure = Comparator.comparingDouble(name -> median(name, figure));
        String best = samples.keySet().stream()
                .filter(others)
                .max(moreIsBetter ? byFigure : byFigure.reversed())
                .orElseThrow();
        double ratio = Results.median(IntStream.range(0, rounds)
                .mapToDouble(i -> figure.applyAsDouble(samples(ours).get(i))
                        / figure.applyAsDouble(samples(best).get(i))));
        System.out.printf(Locale.ROOT, "- %s, %s over %s: **%.2f**%n", label, ours, best, ratio);
        Results.add(title, ours, label + ", over the best other", ratio);
    }

    private void print() {
        Map<String, ToDoubleFunction<Sample>> figures = new LinkedHashMap<>();
        figures.put("Per second", Sample::perSecond);
        figures.put("Median µs", Sample::median);
        figures.put("p99 µs", Sample::p99);
        figures.put("Server CPU µs", sample -> sample.serverCpu() / sample.done());
        figures.put("Redis CPU µs", Sample::redisCpuPerRequest);
        figures.put("Script calls per 100", sample -> 100.0 * sample.scriptCalls() / sample.done());
        System.out.printf(
                "%n### %s%n%n| | %s |%n|---|%s%n",
                title, String.join(" | ", figures.keySet()), "--:|".repeat(figures.size()));
        for (String name : samples.keySet()) {
            System.out.print("| " + name + " |");
            figures.forEach((label, figure) -> {
                Results.add(title, name, label, median(name, figure));
                System.out.printf(Locale.ROOT, " %,.1f |", median(name, figure));
            });
            System.out.println();
        }
        System.out.println();
    }

    private List<Sample> samples(String name) {
        return requireNonNull(samples.get(name));
    }

    private long scriptCalls() {
        return servers.stream().mapToLong(RedisProcess::scriptCalls).sum();
    }

    private double redisSeconds() {
        return servers.stream()
                .flatMap(server -> CPU.matcher(server.admin().info("cpu")).results())
                .mapToDouble(match -> Double.parseDouble(match.group(1)))
                .sum();
    }
}
