package benchmarks;

import dev.ratelimit.fixtures.RedisProcess;
import io.lettuce.core.RedisURI;
import java.util.List;

/**
 * A Redis as its clients see it.
 *
 * @param servers the processes, whose work is measured
 * @param addresses one, or a Cluster's seeds
 */
record Deployment(List<RedisProcess> servers, List<RedisURI> addresses) {

    static Deployment of(RedisProcess redis) {
        return new Deployment(List.of(redis), List.of(redis.uri()));
    }

    boolean clustered() {
        return addresses.size() > 1;
    }

    List<String> urls() {
        return addresses.stream()
                .map(uri -> "redis://" + uri.getHost() + ":" + uri.getPort())
                .toList();
    }
}
