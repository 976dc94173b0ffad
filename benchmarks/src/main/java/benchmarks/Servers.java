package benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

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
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Web servers, each in a JVM of its own, which wrk keeps busy on 64 connections. */
final class Servers implements AutoCloseable {

    /** The shortest that wrk runs. */
    static final Duration TURN = Duration.ofSeconds(1);

    private static final Duration WARM_UP = Pace.of(14_000);
    private static final Pattern RESULT = Pattern.compile("RESULT (\\d+) (\\d+) (\\d+) 0 (\\d+) (\\d+)");
    private static final String COMMON = " server.address=127.0.0.1 server.tomcat.max-keep-alive-requests=-1"
            + " spring.main.banner-mode=off logging.level.root=error server.port=";

    /** One of them. */
    record Running(Process process, int port) {

        /** A warm-up has few connections, since 64 busy threads would starve the JIT compiler. */
        Running warm(String path) {
            wrk(path, WARM_UP, 4, Server.ACCOUNT + ": account-%d", 10_000);
            return this;
        }

        Turn load(String path) {
            return duration -> wrk(path, duration, 64, Server.ACCOUNT + ": account-%d", 10_000);
        }

        Sample wrk(String path, Duration duration, int connections, String header, int callers) {
            Duration cpu = cpu();
            String output = run(new ProcessBuilder(
                    "wrk",
                    "-t1",
                    "-c" + connections,
                    "--timeout",
                    "20s",
                    "-d" + Math.max(1, duration.toSeconds()),
                    "-s",
                    "benchmarks/target/classes/callers.lua",
                    "http://127.0.0.1:" + port + path,
                    "--",
                    header,
                    "" + callers));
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
                    cpu().minus(cpu).toNanos() / 1e3,
                    0,
                    0);
        }

        private Duration cpu() {
            return process.info().totalCpuDuration().orElseThrow();
        }
    }

    private final String javaHome;
    private final List<Process> processes = new ArrayList<>();

    Servers(String javaHome) {
        this.javaHome = javaHome;
    }

    /** The main class of a module under {@code benchmarks}, with that module's class path. */
    static List<String> program(String module, String mainClass) {
        try {
            Path target = Path.of("benchmarks", module, "target");
            return List.of(
                    "-cp",
                    target.resolve("classes") + File.pathSeparator + Files.readString(target.resolve("classpath")),
                    mainClass);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The properties have spaces between them. */
    Running start(List<String> program, String properties) {
        int port = RedisProcess.freePort();
        List<String> command = new ArrayList<>(
                List.of(Path.of(javaHome, "bin", "java").toString(), "-Xms1g", "-Xmx1g", "-XX:+AlwaysPreTouch"));
        command.addAll(program);
        Pattern.compile(" ")
                .splitAsStream(properties + COMMON + port)
                .forEach(property -> command.add("--" + property));
        try {
            Process server = new ProcessBuilder(command).inheritIO().start();
            processes.add(server);
            for (int tries = 0; tries < 300 && server.isAlive(); tries++) {
                try {
                    new Http(port).get("/uncovered");
                    return new Running(server, port);
                } catch (CompletionException notYet) {
                    LockSupport.parkNanos(200_000_000);
                }
            }
            throw new IllegalStateException("A server did not start: " + properties);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        processes.forEach(server -> server.destroyForcibly().onExit().join());
    }

    private static String run(ProcessBuilder command) {
        try {
            return new String(
                    command.redirectErrorStream(true).start().getInputStream().readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
