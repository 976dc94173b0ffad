package benchmarks;

import static java.util.stream.Collectors.joining;

import benchmarks.Servers.Running;
import dev.ratelimit.fixtures.RedisProcess;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.Stream;

/** Requests through real servers. */
final class HttpRows {

    private static final String JAVA = System.getProperty("java.home");
    private static final List<String> TOMCAT = Servers.program("", Server.class.getName());
    private static final String PATH_POLICY =
            "ratelimit.policies.api.paths=/path ratelimit.policies.api.limits.bucket.rate=1/s"
                    + " ratelimit.policies.api.limits.bucket.burst=" + Contender.AMPLE
                    + " proof=RateLimit-Remaining spring.profiles.active=ours";
    private static final String BY_PATH = "ratelimit, by path";
    private static final String BY_ANNOTATION = "ratelimit, by annotation";
    private static final String NO_LIMITER = "No limiter";

    private final RedisProcess redis;

    HttpRows(RedisProcess redis) {
        this.redis = redis;
    }

    void run() {
        row("Through Tomcat on Redis", JAVA, (row, servers) -> onRedis(row, servers, ""));
        Newer.java()
                .ifPresent(java -> row(
                        "Through Tomcat on Redis, on virtual threads",
                        java,
                        (row, servers) -> onRedis(row, servers, " spring.threads.virtual.enabled=true")));
        row("Through Tomcat in memory", JAVA, this::inMemory);
        row("Through Spring Cloud Gateway on Redis", JAVA, this::gateway);
    }

    private void onRedis(Row row, Servers servers, String threads) {
        String filter = "proof=X-Rate-Limit-Remaining spring.profiles.active=filter redis=" + redis.url();
        String starter = Stream.of(
                        "cache-name=buckets",
                        "url=/path",
                        "rate-limits[0].cache-key=getHeader('" + Server.ACCOUNT + "')",
                        "rate-limits[0].bandwidths[0].capacity=" + Contender.AMPLE,
                        "rate-limits[0].bandwidths[0].refill-capacity=1",
                        "rate-limits[0].bandwidths[0].time=1",
                        "rate-limits[0].bandwidths[0].unit=seconds")
                .collect(joining(
                        " bucket4j.filters[0].",
                        "bucket4j.enabled=true bucket4j.cache-to-use=redis-jedis bucket4j.filters[0].",
                        " redis=" + redis.url()));
        List<String> starterPeer = Servers.program("starter-peer", "benchmarks.peer.StarterPeer");
        Running ours = servers.start(TOMCAT, PATH_POLICY + " ratelimit.redis.url=" + redis.url() + threads);
        row.add(BY_PATH, ours.warm("/path").load("/path"))
                .add(BY_ANNOTATION, ours.load("/annotation"))
                .add("Bucket4j filter", warmed(servers.start(TOMCAT, filter + threads)))
                .add("bucket4j-spring-boot-starter", warmed(servers.start(starterPeer, starter + threads)))
                .run(Servers.TURN.multipliedBy(2), Servers.TURN);
        for (String name : List.of(BY_PATH, BY_ANNOTATION)) {
            row.compare("Requests per second", name, Sample::perSecond, true, other -> other.contains("ucket4j"));
        }
    }

    private void inMemory(Row row, Servers servers) {
        Running ours = servers.start(TOMCAT, PATH_POLICY + " ratelimit.store=memory");
        String uncovered = "ratelimit, no policy covers it";
        String headers = "A filter that only sets three fixed headers";
        row.add(BY_PATH, warmed(ours))
                .add(BY_ANNOTATION, ours.load("/annotation"))
                .add(uncovered, ours.load("/uncovered"))
                .add(headers, warmed(servers.start(TOMCAT, "proof=RateLimit-Remaining spring.profiles.active=headers")))
                .add(NO_LIMITER, warmed(servers.start(TOMCAT, "proof=")))
                .timesAsManyRounds(2)
                .run(Servers.TURN.multipliedBy(2), Servers.TURN);
        for (String name : List.of(BY_PATH, BY_ANNOTATION, uncovered, headers)) {
            row.compare("Requests per second", name, Sample::perSecond, true, NO_LIMITER::equals);
        }
    }

    /** The route has no backend, so that the limiters' share of the work is as large as it can be. */
    private void gateway(Row row, Servers servers) {
        List<String> gateway = Servers.program("gateway", "benchmarks.gateway.Gateway");
        String url = " spring.data.redis.url=" + redis.url();
        String peer = "RequestRateLimiter";
        row.add(Ours.NAME, warmed(servers.start(gateway, "spring.profiles.active=ours" + url)))
                .add(peer, warmed(servers.start(gateway, "spring.profiles.active=peer" + url)))
                .add(NO_LIMITER, warmed(servers.start(gateway, "spring.profiles.active=none" + url)))
                .timesAsManyRounds(2)
                .run(Servers.TURN.multipliedBy(2), Servers.TURN);
        double plain = row.median(NO_LIMITER, Sample::cpuPerRequest);
        row.compare("Added CPU", Ours.NAME, sample -> sample.cpuPerRequest() - plain, false, peer::equals);
        row.compare("Requests per second", Ours.NAME, Sample::perSecond, true, peer::equals);
    }

    private void row(String title, String java, BiConsumer<Row, Servers> rows) {
        if (Row.wanted(title)) {
            redis.admin().flushall();
            try (Servers servers = new Servers(java)) {
                rows.accept(new Row(List.of(redis), title), servers);
            }
        }
    }

    private static Turn warmed(Running server) {
        return server.warm("/path").load("/path");
    }
}
