package benchmarks;

import java.time.Duration;
import java.util.Arrays;
import java.util.function.IntPredicate;
import org.redisson.Redisson;
import org.redisson.api.RRateLimiter;
import org.redisson.api.RateType;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** Redisson's {@code RRateLimiter}, whose one algorithm is a sliding log. Each limiter is set up ahead of time. */
final class RedissonPeer implements Contender {

    private final RedissonClient client;

    RedissonPeer(String url) {
        Config config = new Config();
        config.useSingleServer().setAddress(url);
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

    private IntPredicate limiters(String name, String[] ids, int count, Duration window) {
        RRateLimiter[] limiters = Arrays.stream(ids)
                .map(id -> client.getRateLimiter("r:" + name + ":" + id))
                .toArray(RRateLimiter[]::new);
        Arrays.stream(limiters).forEach(limiter -> limiter.trySetRate(RateType.OVERALL, count, window));
        return caller -> limiters[caller].tryAcquire();
    }
}
