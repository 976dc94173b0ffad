package benchmarks;

import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import org.redisson.Redisson;
import org.redisson.api.RRateLimiter;
import org.redisson.api.RateType;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** Redisson's {@code RRateLimiter}, whose one algorithm is a sliding log. Each limiter is set up ahead of time. */
final class RedissonPeer implements Contender {

    private final RedissonClient client;

    RedissonPeer(Deployment redis) {
        Config config = new Config();
        if (redis.clustered()) {
            config.useClusterServers().setNodeAddresses(redis.urls());
        } else {
            config.useSingleServer().setAddress(redis.urls().get(0));
        }
        client = Redisson.create(config);
    }

    @Override
    public IntPredicate bucket(String name, String[] ids, int burst) {
        return limiters(name, ids, burst, Duration.ofMinutes(10));
    }

    @Override
    public IntPredicate booking(String[] ids, String[] addresses) {
        return bucket("restaurant", ids, AMPLE)
                .and(limiters("daily", ids, AMPLE, Duration.ofDays(1)))
                .and(bucket("ip", addresses, AMPLE));
    }

    @Override
    public IntFunction<CompletionStage<Boolean>> asyncBucket(String[] ids) {
        RRateLimiter[] limiters = setUp("async", ids, AMPLE, Duration.ofMinutes(10));
        return caller -> limiters[caller].tryAcquireAsync();
    }

    @Override
    public IntPredicate slot(String[] ids) {
        var semaphores = Arrays.stream(ids)
                .map(id -> client.getPermitExpirableSemaphore("r:slots:" + id))
                .toList();
        semaphores.forEach(semaphore -> semaphore.trySetPermits(100));
        return caller -> {
            try {
                String permit = semaphores.get(caller).tryAcquire(0, 30, TimeUnit.SECONDS);
                return permit != null && semaphores.get(caller).tryRelease(permit);
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        };
    }

    private IntPredicate limiters(String name, String[] ids, int count, Duration window) {
        RRateLimiter[] limiters = setUp(name, ids, count, window);
        return caller -> limiters[caller].tryAcquire();
    }

    private RRateLimiter[] setUp(String name, String[] ids, int count, Duration window) {
        RRateLimiter[] limiters = Arrays.stream(ids)
                .map(id -> client.getRateLimiter("r:" + name + ":" + id))
                .toArray(RRateLimiter[]::new);
        Arrays.stream(limiters).forEach(limiter -> limiter.trySetRate(RateType.OVERALL, count, window));
        return limiters;
    }
}
