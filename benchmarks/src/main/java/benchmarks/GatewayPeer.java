package benchmarks;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.function.IntPredicate;
import org.springframework.cloud.gateway.filter.ratelimit.RedisRateLimiter;
import org.springframework.core.io.ClassPathResource;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.ReactiveStringRedisTemplate;
import org.springframework.data.redis.core.script.RedisScript;

/** Spring Cloud Gateway's {@code RedisRateLimiter}, called with no gateway around it. It has only token buckets. */
final class GatewayPeer implements Contender {

    private final RedisRateLimiter limiter;

    @SuppressWarnings({"unchecked", "rawtypes", "NullAway"}) // The configuration service serves only route definitions.
    GatewayPeer(int port) {
        LettuceConnectionFactory factory = new LettuceConnectionFactory("127.0.0.1", port);
        factory.start();
        RedisScript script =
                RedisScript.of(new ClassPathResource("META-INF/scripts/request_rate_limiter.lua"), List.class);
        limiter = new RedisRateLimiter(new ReactiveStringRedisTemplate(factory), script, null);
    }

    @Override
    public IntPredicate bucket(String name, String[] ids, int burst) {
        limiter.getConfig()
                .put(name, new RedisRateLimiter.Config().setReplenishRate(1).setBurstCapacity(burst));
        return caller -> {
            var response = requireNonNull(limiter.isAllowed(name, ids[caller]).block());
            // It admits whenever Redis fails, and says so only by this.
            if ("-1".equals(response.getHeaders().get(RedisRateLimiter.REMAINING_HEADER))) {
                throw new IllegalStateException("The gateway's limiter did not reach Redis");
            }
            return response.isAllowed();
        };
    }

    @Override
    public IntPredicate booking(String[] ids, String[] addresses) {
        return bucket("restaurant", ids, AMPLE).and(bucket("daily", ids, AMPLE)).and(bucket("ip", addresses, AMPLE));
    }
}
