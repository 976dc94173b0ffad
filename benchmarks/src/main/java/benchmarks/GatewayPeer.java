package benchmarks;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import org.springframework.cloud.gateway.filter.ratelimit.RedisRateLimiter;
import org.springframework.core.io.ClassPathResource;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.ReactiveStringRedisTemplate;
import org.springframework.data.redis.core.script.RedisScript;
import reactor.core.publisher.Mono;

/** Spring Cloud Gateway's {@code RedisRateLimiter}, called with no gateway around it. It has only token buckets. */
final class GatewayPeer implements Contender {

    private final RedisRateLimiter limiter;

    @SuppressWarnings({"unchecked", "rawtypes", "NullAway"}) // The configuration service serves only route definitions.
    GatewayPeer(Deployment redis) {
        LettuceConnectionFactory factory = redis.clustered()
                ? new LettuceConnectionFactory(new RedisClusterConfiguration(redis.addresses().stream()
                        .map(uri -> uri.getHost() + ":" + uri.getPort())
                        .toList()))
                : new LettuceConnectionFactory(
                        "127.0.0.1", redis.addresses().get(0).getPort());
        factory.start();
        RedisScript script =
                RedisScript.of(new ClassPathResource("META-INF/scripts/request_rate_limiter.lua"), List.class);
        limiter = new RedisRateLimiter(new ReactiveStringRedisTemplate(factory), script, null);
    }

    @Override
    public IntPredicate bucket(String name, String[] ids, int burst) {
        IntFunction<Mono<Boolean>> buckets = buckets(name, ids, burst);
        return caller -> requireNonNull(buckets.apply(caller).block());
    }

    @Override
    public IntFunction<CompletionStage<Boolean>> asyncBucket(String[] ids) {
        IntFunction<Mono<Boolean>> buckets = buckets("async", ids, AMPLE);
        return caller -> buckets.apply(caller).toFuture();
    }

    private IntFunction<Mono<Boolean>> buckets(String name, String[] ids, int burst) {
        limiter.getConfig()
                .put(name, new RedisRateLimiter.Config().setReplenishRate(1).setBurstCapacity(burst));
        return caller -> limiter.isAllowed(name, ids[caller]).map(response -> {
            // It admits whenever Redis fails, and says so only by this.
            if ("-1".equals(response.getHeaders().get(RedisRateLimiter.REMAINING_HEADER))) {
                throw new IllegalStateException("The gateway's limiter did not reach Redis");
            }
            return response.isAllowed();
        });
    }

    @Override
    public IntPredicate booking(String[] ids, String[] addresses) {
        return bucket("restaurant", ids, AMPLE).and(bucket("daily", ids, AMPLE)).and(bucket("ip", addresses, AMPLE));
    }
}
