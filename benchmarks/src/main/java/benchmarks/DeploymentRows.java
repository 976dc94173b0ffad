package benchmarks;

import dev.ratelimit.fixtures.FaultyProxy;
import dev.ratelimit.fixtures.RedisCluster;
import dev.ratelimit.fixtures.RedisProcess;
import java.util.List;
import java.util.stream.IntStream;

/** This limiter and its peers on a Cluster, and on a Redis that is some way off. */
final class DeploymentRows {

    private DeploymentRows() {}

    static void cluster() {
        // Left running, since the peers would log each failed reconnection. The benchmark ends its child processes.
        RedisCluster cluster = new RedisCluster();
        new Contenders(
                        new Deployment(
                                IntStream.range(0, 3).mapToObj(cluster::node).toList(), cluster.uris()),
                        1)
                .policies(", on a Cluster of three", row -> {});
    }

    static void distant(RedisProcess redis) {
        FaultyProxy wire = new FaultyProxy(redis);
        Contenders contenders = new Contenders(new Deployment(List.of(redis), List.of(wire.uri())), 1);
        for (Threads threads : List.of(new Threads(1), new Threads(16), new Threads(200))) {
            wire.setLatency(0);
            contenders.row(
                    "Redis 2 ms away, threads: " + threads.count(),
                    clients -> Contenders.on(
                            threads,
                            Contenders.IDS.length,
                            clients.get(0).bucket("far", Contenders.IDS, Contender.AMPLE)),
                    row -> {
                        wire.setLatency(2);
                        Contenders.throughput(row.run(Pace.WARM_UP, Pace.TURN));
                        row.compare("Median latency", Ours.NAME, Sample::median, false, Contenders::isPeer);
                    });
        }
    }
}
