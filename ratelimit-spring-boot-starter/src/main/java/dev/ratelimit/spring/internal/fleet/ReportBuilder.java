package dev.ratelimit.spring.internal.fleet;

import dev.ratelimit.internal.Digest;
import java.time.Instant;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Adds up the tallies of any instances and minutes. Not thread-safe. */
final class ReportBuilder {
    private static final int POINTS = Activity.TRAFFIC_MINUTES * Tally.STEPS;

    private static final class Sums {
        final long[] admitted = new long[POINTS];
        final long[] refused = new long[POINTS];
        final FrequentItems<CallerKey> busiest = new FrequentItems<>();
        final FrequentItems<CallerKey> mostRefused = new FrequentItems<>();
    }

    private final long firstStep;
    private final long firstMinuteOfCallers;
    private final Map<String, Sums> policies = new TreeMap<>();

    ReportBuilder(long now) {
        firstStep = Math.floorDiv(now, Tally.STEP_MILLIS) - POINTS + 1;
        firstMinuteOfCallers = Math.floorDiv(now, Tally.MINUTE_MILLIS) - Activity.CALLER_MINUTES;
    }

    void add(long minute, Tally<CallerKey> tally) {
        tally.policies.forEach((policy, counts) -> {
            Sums sums = policies.computeIfAbsent(policy, same -> new Sums());
            for (int step = 0; step < Tally.STEPS; step++) {
                long point = minute * Tally.STEPS + step - firstStep;
                if (point >= 0 && point < POINTS) {
                    sums.admitted[(int) point] += counts.admitted[step];
                    sums.refused[(int) point] += counts.refused[step];
                }
            }
            if (minute >= firstMinuteOfCallers) {
                sums.busiest.addAll(counts.busiest, key -> key);
                sums.mostRefused.addAll(counts.mostRefused, key -> key);
            }
        });
    }

    Activity.Report build(
            boolean complete, int instances, int callers, Function<Digest, Optional<Activity.Name>> names) {
        Map<String, Activity.OfPolicy> reports = new LinkedHashMap<>();
        policies.forEach((policy, sums) -> reports.put(
                policy,
                new Activity.OfPolicy(
                        IntStream.range(0, POINTS)
                                .mapToObj(i -> new Activity.Point(
                                        Instant.ofEpochMilli((firstStep + i) * Tally.STEP_MILLIS),
                                        sums.admitted[i],
                                        sums.refused[i]))
                                .toList(),
                        ranking(sums.busiest, callers, names),
                        ranking(sums.mostRefused, callers, names))));
        return new Activity.Report(
                complete, instances, Instant.ofEpochMilli(firstMinuteOfCallers * Tally.MINUTE_MILLIS), reports);
    }

    private static Activity.Ranking ranking(
            FrequentItems<CallerKey> list, int callers, Function<Digest, Optional<Activity.Name>> names) {
        return new Activity.Ranking(
                list.items().stream()
                        .sorted(Comparator.<FrequentItems.Item<CallerKey>>comparingLong(item -> -item.count)
                                .thenComparing(item -> item.key.digest()))
                        .limit(callers)
                        .map(item -> new Activity.Ranked(
                                item.key.digest(),
                                item.key.kind(),
                                names.apply(item.key.digest()).orElse(null),
                                item.count,
                                list.errorOf(item)))
                        .toList(),
                list.total(),
                list.error());
    }
}
