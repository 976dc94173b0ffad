package benchmarks;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.fixtures.RedisProcess;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Runs the parts that are named, and prints Markdown. Any wrong count ends it with an error. */
public final class Main {

    private Main() {}

    public static void main(String[] arguments) {
        Map<String, Consumer<RedisProcess>> parts = new LinkedHashMap<>();
        parts.put("decisions", redis -> new DecisionRows(redis).run());
        parts.put("cluster", redis -> DeploymentRows.cluster());
        parts.put("distant", DeploymentRows::distant);
        parts.put("memory", redis -> MemoryRows.run());
        parts.put("counter", redis -> Newer.redis().ifPresent(CounterRow::run));
        parts.put("writes", redis -> WriteRows.run());
        parts.put("http", redis -> new HttpRows(redis).run());
        parts.put("sizes", redis -> new SizeRows(redis).run());
        parts.put("features", redis -> new FeatureRows(redis).run());
        Collection<String> chosen = arguments.length == 0 ? parts.keySet() : List.of(arguments);
        int status = 0;
        try (RedisProcess redis = RedisProcess.start()) {
            System.out.printf(
                    "Java %s, %d cores, Redis %s%n",
                    Runtime.version(),
                    Runtime.getRuntime().availableProcessors(),
                    redis.admin().info("server").replaceAll("(?s).*redis_version:(\\S+).*", "$1"));
            for (String part : chosen) {
                requireNonNull(parts.get(part), () -> "The parts are " + parts.keySet())
                        .accept(redis);
            }
            System.out.println("\nThe figures are in " + Results.save());
        } catch (RuntimeException | LinkageError | AssertionError e) {
            e.printStackTrace(System.out);
            status = 1;
        }
        // The peers leave threads running.
        ProcessHandle.current().children().forEach(ProcessHandle::destroyForcibly);
        System.exit(status);
    }
}
