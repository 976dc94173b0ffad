package benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.ratelimit.fixtures.Http;
import dev.ratelimit.fixtures.RedisProcess;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Requests through Tomcat. Each server is a JVM of its own, and wrk keeps 64 connections busy. */
final class HttpRows {

    private static final Duration WARM_UP = Duration.ofSeconds(Integer.getInteger("warm", 20));
    private static final Duration TURN = Duration.ofSeconds(2);
    private static final Pattern RESULT = Pattern.compile("RESULT (\\d+) (\\d+) (\\d+) 0 (\\d+) (\\d+)");
    private static final String PATH_POLICY =
            "ratelimit.policies.api.paths=/path ratelimit.policies.api.limits.bucket.rate=1/s"
                    + " ratelimit.policies.api.limits.bucket.burst=" + Contender.AMPLE
                    + " proof=RateLimit-Remaining spring.profiles.active=ours";
    private static final String BY_PATH = "ratelimit, by path";
    private static final String BY_ANNOTATION = "ratelimit, by annotation";
    private static final String NO_LIMITER = "No limiter";

    private final RedisProcess redis;
    private final List<Process> servers = new ArrayList<>();

    HttpRows(RedisProcess redis) {
        this.redis = redis;
    }

    void run() {
        row("Through Tomcat on Redis, 10,000 callers", this::onRedis);
        row("Through Tomcat in memory, 10,000 callers", this::inMemory);
        row("One busy caller on 64 connections to the example app", this::exampleApp);
    }

    private void onRedis(Row row) {
        int ours = server(PATH_POLICY + " ratelimit.redis.url=" + redis.url());
        String peer = "proof=X-Rate-Limit-Remaining redis=" + redis.url() + " spring.profiles.active=filter";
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
                        ""));
        row.add(BY_PATH, load(ours, "/path"))
                .add(BY_ANNOTATION, load(ours, "/annotation"))
                .add("Bucket4j filter", load(server(peer), "/path"))
                .add("bucket4j-spring-boot-starter", load(starterPeer(starter + " redis=" + redis.url()), "/path"))
                .add(NO_LIMITER, load(server("proof="), "/path"))
                .run(WARM_UP, TURN);
        for (String name : List.of(BY_PATH, BY_ANNOTATION)) {
            row.compare("Requests per second", name, Sample::perSecond, true, other -> other.contains("ucket4j"));
        }
    }

    private void inMemory(Row row) {
        int ours = server(PATH_POLICY + " ratelimit.store=memory");
        String uncovered = "ratelimit, no policy covers it";
        String headers = "A filter that only sets three fixed headers";
        row.add(BY_PATH, load(ours, "/path"))
                .add(BY_ANNOTATION, load(ours, "/annotation"))
                .add(uncovered, load(ours, "/uncovered"))
                .add(headers, load(server("proof=RateLimit-Remaining spring.profiles.active=headers"), "/path"))
                .add(NO_LIMITER, load(server("proof="), "/path"))
                .timesAsManyRounds(3)
                .run(WARM_UP, Duration.ofSeconds(1));
        for (String name : List.of(BY_PATH, BY_ANNOTATION, uncovered, headers)) {
            row.compare("Requests per second", name, Sample::perSecond, true, NO_LIMITER::equals);
        }
    }

    /** The ordering API, with its limit raised so that every request is admitted and so must reach Redis. */
    private void exampleApp(Row row) {
        int port = start(
                List.of("-jar", "example-app/target/example-app.jar"),
                "ratelimit.store=redis ratelimit.redis.url=" + redis.url()
                        + " ratelimit.policies.ordering.limits.minute.rate=1000m/min");
        row.add(Ours.NAME, duration -> wrk(port, "/ordering/orders", duration, "Authorization: Bearer conn.c%d", 1))
                .run(WARM_UP.multipliedBy(2), TURN);
        if (!new Http(port).get("/actuator/prometheus").body().contains("ratelimit_store_outage 0.0")
                || row.median(Ours.NAME, Sample::scriptCalls) == 0) {
            throw new IllegalStateException("The example app is not on Redis");
        }
    }

    private void row(String title, Consumer<Row> rows) {
        if (Row.wanted(title)) {
            redis.admin().flushall();
            rows.accept(new Row(List.of(redis), title));
            servers.forEach(server -> server.destroyForcibly().onExit().join());
        }
    }

    private int server(String properties) {
        return start(List.of("-cp", System.getProperty("java.class.path"), Server.class.getName()), properties);
    }

    private int starterPeer(String properties) {
        try {
            Path target = Path.of("benchmarks", "starter-peer", "target");
            String classPath =
                    target.resolve("classes") + File.pathSeparator + Files.readString(target.resolve("classpath"));
            return start(List.of("-cp", classPath, "benchmarks.peer.StarterPeer"), properties);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private int start(List<String> program, String properties) {
        int port = RedisProcess.freePort();
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xms1g",
                "-Xmx1g",
                "-XX:+AlwaysPreTouch"));
        command.addAll(program);
        String common =
                " server.address=127.0.0.1 server.tomcat.max-keep-alive-requests=-1 spring.main.banner-mode=off logging.level.root=error server.port=";
        Pattern.compile(" ")
                .splitAsStream(properties + common + port)
                .forEach(property -> command.add("--" + property));
        try {
            Process server = new ProcessBuilder(command).inheritIO().start();
            servers.add(server);
            for (int tries = 0; tries < 300 && server.isAlive(); tries++) {
                try {
                    new Http(port).get("/uncovered");
                    return port;
                } catch (CompletionException notYet) {
                    LockSupport.parkNanos(200_000_000);
                }
            }
            throw new IllegalStateException("A server did not start: " + properties);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Turn load(int port, String path) {
        return duration -> wrk(port, path, duration, Server.ACCOUNT + ": account-%d", 10_000);
    }

    /** A warm-up has few connections, since 64 busy threads would starve the JIT compiler. */
    private static Sample wrk(int port, String path, Duration duration, String header, int callers) {
        try {
            Process wrk = new ProcessBuilder(
                            "wrk",
                            "-t1",
                            duration.compareTo(TURN) > 0 ? "-c4" : "-c64",
                            "--timeout",
                            "20s",
                            "-d" + duration.toSeconds(),
                            "-s",
                            "benchmarks/target/classes/callers.lua",
                            "http://127.0.0.1:" + port + path,
                            "--",
                            header,
                            "" + callers)
                    .redirectErrorStream(true)
                    .start();
            String output = new String(wrk.getInputStream().readAllBytes(), UTF_8);
            Matcher result = RESULT.matcher(output);
            if (!result.find()) {
                throw new IllegalStateException("wrk failed:\n" + output);
            }
            long[] figures = IntStream.rangeClosed(1, 5)
                    .mapToLong(group -> Long.parseLong(result.group(group)))
                    .toArray();
            return new Sample(
                    figures[0],
                    figures[0] - figures[2],
                    figures[1] / 1e6,
                    (double) figures[3],
                    (double) figures[4],
                    0,
                    0);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
