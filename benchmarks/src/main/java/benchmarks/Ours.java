package benchmarks;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Caller;
import dev.ratelimit.Claim;
import dev.ratelimit.Decision;
import dev.ratelimit.Limit;
import dev.ratelimit.Permit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.redis.RedisStore;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;

/** This limiter, with default settings. The caller is built and hashed for each decision, as a request would. */
final class Ours implements Contender {

    static final String NAME = "ratelimit";

    private final RateLimiter limiter;

    Ours(Deployment redis) {
        limiter = new RateLimiter(RedisStore.connect(redis.urls().get(0)));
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

    @Override
    public IntPredicate rate(String name, String[] ids) {
        Policy policy = Policy.of(name, Limit.of("minute", AMPLE + "/min"));
        return caller -> fromTheStore(limiter.tryAcquire(policy, Caller.of("account", ids[caller])));
    }

    @Override
    public IntFunction<CompletionStage<Boolean>> asyncBucket(String[] ids) {
        Policy policy =
                Policy.of("async", Limit.builder("bucket", "1/s").burst(AMPLE).build());
        return caller -> limiter.tryAcquireAsync(policy, Caller.of("account", ids[caller]))
                .thenApply(Ours::fromTheStore);
    }

    @Override
    public IntPredicate slot(String[] ids) {
        return settling(Limit.concurrent("slots", 100).build(), ids, permit -> {});
    }

    @Override
    public IntPredicate reserveAndSettle(String[] ids) {
        return settling(
                Limit.builder("tokens", "1/s").burst(AMPLE).unit("tokens").build(),
                ids,
                permit -> permit.report("tokens", 40));
    }

    private IntPredicate settling(Limit limit, String[] ids, Consumer<Permit> work) {
        Policy policy = Policy.of("settling", limit);
        long cost = limit.unit().equals(Limit.REQUESTS) ? 1 : 100;
        return caller -> {
            Decision decision =
                    limiter.tryAcquire(List.of(Claim.of(policy, limit, Caller.of("account", ids[caller]), cost)));
            try (Permit permit = decision.permit()) {
                work.accept(permit);
            }
            return fromTheStore(decision);
        };
    }

    /** Usage is known only if it came from the store or from a remembered refusal. */
    static boolean fromTheStore(Decision decision) {
        if (!decision.usages().get(0).known()) {
            throw new IllegalStateException("A decision came from the local fallback");
        }
        return decision.admitted();
    }
}
