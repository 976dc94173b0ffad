package dev.ratelimit.spring;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.Heap;
import dev.ratelimit.fixtures.Http;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.store.Store;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

/** The Redis store from an application's start to its end. */
@ExtendWith(OutputCaptureExtension.class)
class RedisLifecycleTest {

    private static final String SETTINGS = """
            management.endpoint.health.show-details: always
            ratelimit.redis: { url: "%s", timeout: 10s }
            ratelimit.policies.p: { paths: /x, limits.l: %s }
            """;

    /** An application in a process of its own. */
    public static final class Instance {

        private Instance() {}

        public static void main(String[] url) {
            System.out.println("Port "
                    + start(url[0], "100/month").context.getEnvironment().getProperty("local.server.port") + ".");
        }
    }

    @Test
    void sigtermDuringAnOutageLosesNoUsage(@TempDir Path temporary, @TempDir Path home) throws Exception {
        try (RedisProcess redis = RedisProcess.start()) {
            Path log = home.resolve("log");
            Process instance = new ProcessBuilder(
                            Path.of(System.getProperty("java.home"), "bin", "java")
                                    .toString(),
                            "-XX:TieredStopAtLevel=1",
                            "-Djava.io.tmpdir=" + temporary,
                            "-Duser.home=" + home,
                            "-cp",
                            System.getProperty("java.class.path"),
                            Instance.class.getName(),
                            redis.url())
                    .redirectErrorStream(true)
                    .redirectOutput(log.toFile())
                    .start();
            try {
                String output = await().atMost(120, SECONDS)
                        .until(() -> Files.readString(log), text -> text.matches("(?s).*Port \\d+\\..*"));
                Http http = new Http(Integer.parseInt(output.replaceAll("(?s).*Port (\\d+)\\..*", "$1")));
                redis.kill();
                await().until(() -> Files.readString(log).contains("is away"));
                assertThat(Stream.generate(() -> http.get("/x").status()).limit(40))
                        .containsOnly(200);

                instance.destroy();
                assertThat(instance.waitFor(60, SECONDS)).isTrue();
            } finally {
                instance.destroyForcibly();
            }
            assertThat(Files.readString(log)).contains("It is saved in");

            redis.launch();
            // Each folder has a copy, and the second must add nothing.
            int left = 59;
            for (Path folder : List.of(temporary, home.resolve(".local/state"))) {
                assertThat(saved(folder)).isOne();
                try (App next = App.start(
                        App.On.AS_CONFIGURED,
                        SETTINGS.formatted(redis.url(), "100/month") + "ratelimit.redis.save-folder: " + folder,
                        Anything.class)) {
                    assertThat(next.http.get("/x").budget()).startsWith("200 100/" + left-- + "/");
                }
                assertThat(saved(folder)).isZero();
            }
        }
    }

    @Test
    void theStoreStopsAndStartsWithTheContext() {
        long threads = Heap.storeThreads();
        try (RedisProcess redis = RedisProcess.start();
                App app = start(redis.url(), "9/300d")) {
            RateLimiter limiter = app.bean(RateLimiter.class);
            var policy = app.bean(Policies.class).get("p");
            limiter.tryAcquire(policy, Caller.of("k", "ann"));

            app.context.stop();

            await().until(() -> Heap.storeThreads() <= threads
                    && redis.admin().clientList().lines().count() == 1);
            assertThat(app.bean(Store.class).status().serving()).isFalse();
            assertThat(limiter.tryAcquire(policy, Caller.of("k", "ann")).admitted())
                    .isTrue();

            app.context.start();

            assertThat(limiter.tryAcquire(policy, Caller.of("k", "ann"))
                            .usage("l")
                            .used())
                    .hasValue(3);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "9/month, appendonly no,            no persistence",
        "9/month, rename-command INFO \"\", does not tell its eviction policy",
        "9/month, appendonly yes,           ",
        "9/month, save 60 1,                ",
        "9/300d,  appendonly no,            "
    })
    void aRedisThatMayLoseQuotasIsNamedOnceAndInHealth(String rate, String setting, String risk, CapturedOutput log) {
        try (RedisProcess redis = RedisProcess.start(setting);
                App app = start(redis.url(), rate)) {
            String atStartUp = log.getOut();
            app.http.get("/x");
            String health = app.http.get("/actuator/health").body();

            assertThat(health).doesNotContain("DEGRADED");
            for (String text : List.of(atStartUp, log.getOut(), health)) {
                assertThat(text.lines().filter(line -> line.contains("holds quotas")))
                        .hasSize(risk == null ? 0 : 1)
                        .allMatch(line -> line.contains(risk));
            }
        }
    }

    private static App start(String url, String rate) {
        return App.start(App.On.AS_CONFIGURED, SETTINGS.formatted(url, rate), Anything.class);
    }

    private static long saved(Path folder) throws Exception {
        try (Stream<Path> files = Files.walk(folder)) {
            return files.filter(file -> file.toString().endsWith(".usage")).count();
        }
    }
}
