package example;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.fixtures.RedisCluster;
import dev.ratelimit.fixtures.RedisProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.json.JsonMapper;

/** The assistant's slots, on the real clock, when the process that holds them dies. */
class KilledInstanceTest {

    private static final String TOKEN = "sk.starter.acme.web";
    private static final String LONG_ANSWER =
            "{\"model\":\"small\",\"max_tokens\":3000,\"prompt\":\"3000 words\",\"stream\":true}";
    private static final Duration LEASE = Duration.ofSeconds(4);

    @TempDir(cleanup = CleanupMode.ON_SUCCESS)
    Path folder;

    @Test
    void onOneServer() throws IOException {
        try (RedisProcess redis = RedisProcess.start()) {
            slotsOutliveTheLeaseOnlyWhileTheirInstanceLives(redis.url());
        }
    }

    @Test
    void onCluster() throws IOException {
        try (RedisCluster cluster = new RedisCluster()) {
            slotsOutliveTheLeaseOnlyWhileTheirInstanceLives(cluster.node(0).url());
        }
    }

    private void slotsOutliveTheLeaseOnlyWhileTheirInstanceLives(String url) throws IOException {
        List<String> settings = List.of(
                "--ratelimit.store=redis",
                "--ratelimit.redis.url=" + url,
                "--ratelimit.redis.timeout=5s",
                "--ratelimit.redis.save-folder=" + folder,
                "--ratelimit.policies.assistant.limits.at-once.lease=" + LEASE);
        Process doomed = launch(settings);
        List<EventStream> streams = new ArrayList<>();
        try (Instances survivor = Instances.asShipped(settings.toArray(String[]::new))) {
            int port = await().atMost(Duration.ofMinutes(2))
                    .until(this::portInLog, Optional::isPresent)
                    .orElseThrow();
            for (int i = 0; i < 3; i++) {
                streams.add(new EventStream(port, TOKEN, LONG_ANSWER));
            }
            await().during(LEASE.plusSeconds(1))
                    .atMost(Duration.ofSeconds(30))
                    .until(() -> used(survivor, "at-once") == 3);

            doomed.destroyForcibly();

            await().atMost(LEASE.multipliedBy(3)).until(() -> used(survivor, "at-once") == 0);
            assertThat(used(survivor, "monthly"))
                    .as("with no report, the reservations stand")
                    .isEqualTo(9_000);
        } finally {
            doomed.destroyForcibly();
            streams.forEach(EventStream::close);
        }
    }

    private Process launch(List<String> settings) throws IOException {
        Stream<String> java = Stream.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-Xmx256m",
                "-cp",
                System.getProperty("java.class.path"),
                ExampleApplication.class.getName(),
                "--server.port=0");
        return new ProcessBuilder(Stream.concat(java, settings.stream()).toList())
                .redirectErrorStream(true)
                .redirectOutput(folder.resolve("doomed.log").toFile())
                .start();
    }

    private Optional<Integer> portInLog() throws IOException {
        return Pattern.compile("started on port (\\d+) ")
                .matcher(Files.readString(folder.resolve("doomed.log")))
                .results()
                .map(found -> Integer.valueOf(found.group(1)))
                .findFirst();
    }

    private static long used(Instances app, String limit) {
        String usage = app.http()
                .get("/assistant/usage", "Authorization: Bearer " + TOKEN)
                .body();
        return JsonMapper.shared()
                .readTree(usage)
                .at("/limits/" + limit + "/used")
                .longValue();
    }
}
