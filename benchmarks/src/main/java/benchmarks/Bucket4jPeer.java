package benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.bucket4j.Bucket;
import io.github.bucket4j.BucketConfiguration;
import io.github.bucket4j.distributed.ExpirationAfterWriteStrategy;
import io.github.bucket4j.distributed.proxy.ProxyManager;
import io.github.bucket4j.distributed.proxy.RemoteBucketBuilder;
import io.github.bucket4j.distributed.proxy.optimization.Optimizations;
import io.github.bucket4j.redis.lettuce.Bucket4jLettuce;
import io.lettuce.core.RedisClient;
import io.lettuce.core.cluster.RedisClusterClient;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;

/** Bucket4j on Lettuce. Its proxies are built ahead of time, which batching needs and the plain form gains from. */
final class Bucket4jPeer implements Contender {

    private final ProxyManager<byte[]> proxies;
    private final boolean batching;

    Bucket4jPeer(Deployment redis, boolean batching) {
        this.proxies = (redis.clustered()
                        ? Bucket4jLettuce.casBasedBuilder(RedisClusterClient.create(redis.addresses()))
                        : Bucket4jLettuce.casBasedBuilder(
                                RedisClient.create(redis.addresses().get(0))))
                .expirationAfterWrite(
                        ExpirationAfterWriteStrategy.basedOnTimeForRefillingBucketUpToMax(Duration.ofSeconds(1)))
                .build();
        this.batching = batching;
    }

    static BucketConfiguration bucketOf(int burst) {
        return BucketConfiguration.builder()
                .addLimit(limit -> limit.capacity(burst).refillGreedy(1, Duration.ofSeconds(1)))
                .build();
    }

    @Override
    public IntPredicate bucket(String name, String[] ids, int burst) {
        Bucket[] buckets = buckets(name, ids, bucketOf(burst));
        return caller -> buckets[caller].tryConsume(1);
    }

    /** The bucket and the daily cap are two bandwidths of one key. */
    @Override
    public IntPredicate booking(String[] ids, String[] addresses) {
        BucketConfiguration both = BucketConfiguration.builder()
                .addLimit(bucketOf(AMPLE).getBandwidths()[0])
                .addLimit(limit ->
                        limit.capacity(AMPLE).refillIntervallyAligned(AMPLE, Duration.ofDays(1), Instant.EPOCH))
                .build();
        Bucket[] restaurants = buckets("restaurant", ids, both);
        IntPredicate address = bucket("ip", addresses, AMPLE);
        return caller -> restaurants[caller].tryConsume(1) && address.test(caller);
    }

    @Override
    public IntFunction<CompletionStage<Boolean>> asyncBucket(String[] ids) {
        var configuration = CompletableFuture.completedFuture(bucketOf(AMPLE));
        var buckets = Arrays.stream(ids)
                .map(id -> (batching
                                ? proxies.asAsync().builder().withOptimization(Optimizations.batching())
                                : proxies.asAsync().builder())
                        .build((batching + ":async:" + id).getBytes(UTF_8), () -> configuration))
                .toList();
        return caller -> buckets.get(caller).tryConsume(1);
    }

    @Override
    public IntPredicate reserveAndSettle(String[] ids) {
        Bucket[] buckets = buckets("tokens", ids, bucketOf(AMPLE));
        return caller -> {
            boolean admitted = buckets[caller].tryConsume(100);
            buckets[caller].addTokens(60);
            return admitted;
        };
    }

    Bucket proxy(String key, BucketConfiguration configuration) {
        RemoteBucketBuilder<byte[]> builder =
                batching ? proxies.builder().withOptimization(Optimizations.batching()) : proxies.builder();
        return builder.build(((batching ? "b:" : "p:") + key).getBytes(UTF_8), () -> configuration);
    }

    private Bucket[] buckets(String name, String[] ids, BucketConfiguration configuration) {
        return Arrays.stream(ids)
                .map(id -> proxy(name + ":" + id, configuration))
                .toArray(Bucket[]::new);
    }
}
