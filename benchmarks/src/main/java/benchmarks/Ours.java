package benchmarks;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Caller;
import dev.ratelimit.Claim;
import dev.ratelimit.Decision;
import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.redis.RedisStore;
import java.util.List;
import java.util.function.IntPredicate;

/** This limiter, with default settings. The caller is built and hashed for each decision, as a request would. */
final class Ours implements Contender {

    static final String NAME = "ratelimit";

    private final RateLimiter limiter;

    Ours(RedisProcess redis) {
        limiter = new RateLimiter(RedisStore.connect(redis.url()));
    }

    @Override
    public IntPredicate bucket(String name, String[] ids, int burst) {
        Policy policy =
                Policy.of(name, Limit.builder("bucket", "1/s").burst(burst).build());
        return caller -> fromTheStore(limiter.tryAcquire(policy, Caller.of("account", ids[caller])));
    }

    @Override
    public IntPredicate booking(String[] ids, String[] addresses) {
        Limit bucket = Limit.builder("read", "1/s").burst(AMPLE).build();
        Limit daily = Limit.builder("read-daily", AMPLE + "/day")
                .algorithm(Algorithm.QUOTA)
                .build();
        Limit address = Limit.builder("ip", "1/s").burst(AMPLE).build();
        Policy policy = Policy.of("booking", bucket, daily, address);
        return caller -> {
            Caller restaurant = Caller.of("restaurant", ids[caller]);
            return fromTheStore(limiter.tryAcquire(List.of(
                    Claim.of(policy, bucket, restaurant, 1),
                    Claim.of(policy, daily, restaurant, 1),
                    Claim.of(policy, address, Caller.of("ip", addresses[caller]), 1))));
        };
    }

    /** Usage is known only if it came from the store or from a remembered refusal. */
    static boolean fromTheStore(Decision decision) {
        if (!decision.usages().get(0).known()) {
            throw new IllegalStateException("A decision came from the stand-in");
        }
        return decision.admitted();
    }
}
