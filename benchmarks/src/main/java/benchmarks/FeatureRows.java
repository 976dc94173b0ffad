package benchmarks;

import dev.ratelimit.Allowance;
import dev.ratelimit.Caller;
import dev.ratelimit.OverrideChange;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.spring.Policies;
import dev.ratelimit.spring.internal.fleet.Activity;
import dev.ratelimit.store.Store;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** What each feature costs at each door. One application for each door has one feature after another. */
final class FeatureRows {

    @FunctionalInterface
    private interface Opener {
        Door door(Map<String, Object> properties, Class<?>... beans);
    }

    private final RedisProcess redis;

    FeatureRows(RedisProcess redis) {
        this.redis = redis;
    }

    void run() {
        Map<String, Opener> doors = new LinkedHashMap<>();
        doors.put("Spring MVC", (properties, beans) -> new ServletDoor(properties, 0, beans));
        doors.put("WebFlux", WebFluxDoor::new);
        doors.put("A method", MethodDoor::new);
        doors.put("RestClient", RestClientDoor::new);
        doors.put("WebClient", WebClientDoor::new);
        for (boolean onRedis : List.of(false, true)) {
            doors.forEach((name, door) -> {
                String title =
                        "Features, " + name + (onRedis ? ", on Redis, 64 at once" : ", in memory, one at a time");
                if (Row.wanted(title)) {
                    redis.admin().flushall();
                    row(new Row(List.of(redis), title), door, onRedis);
                }
            });
        }
    }

    private void row(Row row, Opener open, boolean onRedis) {
        int atOnce = onRedis ? 64 : 1;
        try (Door door = open.door(properties(onRedis, "rl"));
                Door watched = open.door(properties(onRedis, "watched"), Activity.class);
                Door withOverrides = open.door(properties(onRedis, "overridden"))) {
            boolean web = door instanceof ServletDoor || door instanceof WebFluxDoor;
            if (web && !onRedis) {
                row.add(
                        "No limiter",
                        door instanceof ServletDoor
                                ? new Threads(1).on(Door.IDS.length, ServletDoor.none())
                                : WebFluxDoor.none(1));
            }
            storeOverrides(withOverrides);
            watched.context.getBean(MeterBinder.class).bindTo(new SimpleMeterRegistry());
            Map<Feature, Door> apart = Map.of(Feature.WATCHED, watched, Feature.OVERRIDES, withOverrides);
            for (Feature feature : Feature.ALL) {
                if (web || !feature.webOnly()) {
                    row.add(feature.name(), turn(apart.getOrDefault(feature, door), feature, web, atOnce));
                }
            }
            row.run(Pace.SHORT_TURN.multipliedBy(onRedis ? 1 : 2), Pace.SHORT_TURN);
        }
    }

    private Map<String, Object> properties(boolean onRedis, String keyPrefix) {
        Map<String, Object> properties = SizeRows.store(redis, onRedis);
        properties.put("ratelimit.redis.key-prefix", keyPrefix);
        properties.put("ratelimit.policies.api.limits.l.rate", "1000m/month");
        return properties;
    }

    private static Turn turn(Door door, Feature feature, boolean web, int atOnce) {
        Turn requests = door.requests(atOnce, feature.json());
        return duration -> {
            door.context.getBean(Policies.class).replace(feature.policies(web));
            door.anchored = feature.equals(Feature.ANCHOR);
            Sample sample = requests.take(duration);
            if (door.context.getBean(Store.class).localDecisions() > 0) {
                throw new IllegalStateException("A decision came from the local fallback");
            }
            return sample;
        };
    }

    /** One caller in a hundred has one. */
    private static void storeOverrides(Door door) {
        Policy policy = door.context.getBean(Policies.class).get("api");
        door.context
                .getBean(RateLimiter.class)
                .overrides()
                .setAll(
                        IntStream.range(0, 100_000)
                                .mapToObj(i -> OverrideChange.numbers(
                                        policy,
                                        Caller.of("account", "account-" + 100 * i),
                                        "l",
                                        Allowance.of("2000m/month")))
                                .toList(),
                        "benchmark");
    }
}
