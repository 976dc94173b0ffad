package benchmarks;

import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.spring.CostResolver;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.springframework.context.annotation.Bean;
import org.springframework.util.StringUtils;

/** What each optional feature adds to a request on a path policy. */
final class FeatureRows {

    static class Beans {
        @Bean
        CostResolver two() {
            return request -> 2;
        }
    }

    private final RedisProcess redis;

    FeatureRows(RedisProcess redis) {
        this.redis = redis;
    }

    void run() {
        Map<String, String> features = new LinkedHashMap<>();
        features.put("None", "");
        features.put("Metrics", "");
        features.put("A shadow limit beside it", "limits.trial.rate=1000m/month limits.trial.shadow=true");
        features.put("An exemption that misses", "exempt.addresses=10.0.0.0/8");
        features.put("A computed cost", "cost-resolver=two");
        features.put("A form-field key", "limits.l.key=param:user");
        features.put("A refund that is not due", "refund-on=5xx");
        features.put("A refund that is due", "refund-on=2xx");
        features.put("A threshold not yet reached", "limits.l.thresholds=80%");
        features.put("A request id", "response.request-id=true");

        for (boolean onRedis : List.of(false, true)) {
            String title = "Features, " + (onRedis ? "on Redis, 64 threads" : "in memory, one thread");
            if (Row.wanted(title)) {
                Row row = new Row(List.of(redis), title);
                List<Filters> open = new ArrayList<>();
                features.forEach((name, settings) -> {
                    Map<String, Object> properties = SizeRows.store(redis, onRedis);
                    SizeRows.policy(properties, "api", "quota");
                    for (String setting : StringUtils.tokenizeToStringArray(settings, " ")) {
                        String[] pair = setting.split("=", 2);
                        properties.put("ratelimit.policies.api." + pair[0], pair[1]);
                    }
                    Filters filters = new Filters(properties, 0, Beans.class);
                    if (name.equals("Metrics")) {
                        filters.bean(MeterBinder.class).bindTo(new SimpleMeterRegistry());
                    }
                    open.add(filters);
                    row.add(
                            name,
                            new Threads(onRedis ? 64 : 1)
                                    .on(SizeRows.CALLERS, filters.get(caller -> "/api/orders/" + caller, true)));
                });
                row.run(SizeRows.WARM_UP, SizeRows.TURN);
                open.forEach(Filters::close);
            }
        }
    }
}
