package dev.ratelimit.redis;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assumptions.assumeThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.LogCapture;
import dev.ratelimit.fixtures.Race;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.internal.outage.SavedUsage;
import io.lettuce.core.RedisURI;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A store that stops leaves no thread or connection behind, and loses no usage. */
class StoppingTest {

    private static final Policy POLICY = Policy.of("p", Limit.of("quota", "100/month"), Limit.of("window", "100/h"));
    private static final Caller ANN = Caller.of("account", "ann-secret");

    @AutoClose
    private final RedisProcess redis = RedisProcess.start("appendonly yes");

    @AutoClose
    private final LogCapture log = new LogCapture();

    @TempDir
    Path folder;

    @Test
    void usageIsSavedPrivatelyAndWrittenBackOnceByInstancesThatStartTogether() throws IOException {
        Path file = stopDuringAnOutage(40);

        assertThat(log.lines()).anyMatch(line -> line.contains("2 limits") && line.contains(file.toString()));
        assertThat(Stream.of(file, file.getParent()).map(StoppingTest::permissions))
                .containsExactly("rw-------", "rwx------");
        byte[] content = Files.readAllBytes(file);
        assertThat(Race.run(4, 4, i -> usedAfterStart(builder()))).containsOnly(List.of(40L, 40L));
        assertThat(files()).isEmpty();

        // As if an instance had been killed before it could delete the file.
        Files.write(file, content);
        assertThat(usedAfterStart(builder())).containsOnly(40L);
    }

    @Test
    void usageOutlastsSeveralRestartsInOneOutage() {
        redis.kill();
        for (int i = 0; i < 3; i++) {
            try (RedisStore store = builder().connect()) {
                new RateLimiter(store).tryAcquire(POLICY, ANN, 7);
            }
        }
        assertThat(files()).hasSize(1);

        redis.launch();

        assertThat(usedAfterStart(builder())).containsOnly(21L);
    }

    @Test
    void anInstanceThatIsAlreadyRunningWritesItBack() {
        try (RedisStore running = builder().connect()) {
            stopDuringAnOutage(5);

            await().atMost(30, SECONDS)
                    .until(() -> new RateLimiter(running)
                                    .usage(POLICY, ANN)
                                    .usage("quota")
                                    .used()
                                    .orElse(0)
                            == 5);
        }
    }

    @Test
    void anotherPrefixDatabaseOrServerLeavesTheFileAlone() {
        Path file = stopDuringAnOutage(5);

        assertThat(Stream.of(
                                builder().keyPrefix("other"),
                                builder(redis.url() + "/1"),
                                builder(RedisProcess.shared().url()))
                        .flatMap(builder -> usedAfterStart(builder).stream()))
                .containsOnly(0L);

        assertThat(file).exists();
    }

    @Test
    void byDefaultUsageIsSavedInTheTemporaryFolderAndUnderTheHome() {
        assertThat(SavedUsage.defaultParents())
                .containsExactly(
                        Path.of(System.getProperty("java.io.tmpdir")),
                        Path.of(System.getProperty("user.home"), ".local", "state"));
    }

    @Test
    void anotherStoresFileIsDeletedADayAfterItsUsageEnds() throws IOException {
        Path parent = stopDuringAnOutage(5).getParent();
        Path old = Files.createFile(parent.resolve(foreignName(Duration.ofHours(25))));
        Path recent = Files.createFile(parent.resolve(foreignName(Duration.ofHours(23))));

        builder().connect().close();

        assertThat(old).doesNotExist();
        assertThat(files()).containsExactly(recent);
    }

    @Test
    void usageIsNotSavedInAFolderThatOthersCanOpen() throws IOException {
        Path file = stopDuringAnOutage(5);
        Files.delete(file);
        Files.setPosixFilePermissions(file.getParent(), PosixFilePermissions.fromString("rwxr-xr-x"));
        redis.kill();

        try (RedisStore store = builder().connect()) {
            new RateLimiter(store).tryAcquire(POLICY, ANN);
        }

        assertThat(files()).isEmpty();
        assertThat(log.lines())
                .anyMatch(line -> line.contains("could not be saved") && line.contains("this user alone"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"flipped", "cut", "empty", "open to others", "owned by another", "linked"})
    void aFileThatCannotBeTrustedIsNamedAndSkipped(String flaw) throws IOException {
        Path file = stopDuringAnOutage(5);
        Path parent = file.getParent();
        byte[] content = Files.readAllBytes(file);
        switch (flaw) {
            case "flipped" -> {
                content[content.length - 25] ^= 1;
                Files.write(file, content);
            }
            case "cut" -> Files.write(file, Arrays.copyOf(content, content.length - 130));
            case "empty" -> Files.write(file, new byte[0]);
            case "open to others" ->
                Files.setPosixFilePermissions(parent, PosixFilePermissions.fromString("rwxrwxrwx"));
            case "linked" -> Files.createSymbolicLink(parent, Files.move(parent, folder.resolve("elsewhere")));
            default -> {
                assumeThat(System.getProperty("user.name")).isEqualTo("root");
                Files.setAttribute(parent, "unix:uid", 65534);
            }
        }
        Files.writeString(parent.resolve("notes.txt"), "not ours");

        assertThat(usedAfterStart(builder())).containsOnly(0L);

        assertThat(log.lines())
                .filteredOn(line -> line.contains("is not written back"))
                .singleElement()
                .asString()
                .contains(parent.toString());
        assertThat(parent.resolve("notes.txt")).exists();
    }

    @Test
    void usageThatCannotBeSavedIsLoggedAndKeptForTheNextStart() throws IOException {
        redis.kill();
        try (RedisStore store =
                builder().saveFolder(Files.createFile(folder.resolve("file"))).connect()) {
            RateLimiter limiter = new RateLimiter(store);
            limiter.tryAcquire(POLICY, ANN);

            store.close();

            assertThat(log.lines()).anyMatch(line -> line.contains("could not be saved"));
            redis.launch();
            store.reopen();
            assertThat(limiter.usage(POLICY, ANN).usage("quota").used()).hasValue(1);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"interrupted", "paused", "interrupted at the start", "bad setting"})
    void noThreadOrConnectionIsLeft(String how) {
        redis.admin().ping();
        Set<Thread> before = Thread.getAllStackTraces().keySet();

        switch (how) {
            case "interrupted" -> {
                RedisStore store = builder().connect();
                Thread.currentThread().interrupt();
                store.close();
            }
            case "paused" -> {
                RedisStore store = builder().timeout(Duration.ofMillis(300)).connect();
                redis.pause();
                new RateLimiter(store).tryAcquire(POLICY, ANN);
                store.close();
                redis.resume();
            }
            case "interrupted at the start" -> {
                Thread.currentThread().interrupt();
                builder().connect().close();
            }
            default ->
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> builder().maxMemory(1).connect());
        }

        assertThat(Thread.interrupted()).isEqualTo(how.startsWith("interrupted"));
        await().untilAsserted(() -> {
            assertThat(Thread.getAllStackTraces().keySet())
                    .filteredOn(thread -> thread.getName().matches("(ratelimit|lettuce)-.*"))
                    .allMatch(before::contains);
            assertThat(redis.admin().clientList().lines()).hasSize(1);
        });
    }

    private Path stopDuringAnOutage(int requests) {
        redis.kill();
        try (RedisStore store = builder().connect()) {
            RateLimiter limiter = new RateLimiter(store);
            Race.run(4, requests, i -> limiter.tryAcquire(POLICY, ANN));
        }
        Path file = files().get(0);
        redis.launch();
        await().ignoreExceptions().until(() -> redis.admin().dbsize() >= 0);
        return file;
    }

    private static String foreignName(Duration endedAgo) {
        return "0".repeat(32) + "-" + (System.currentTimeMillis() - endedAgo.toMillis()) + "-x.usage";
    }

    private static List<Long> usedAfterStart(RedisStore.Builder builder) {
        try (RedisStore store = builder.connect()) {
            await().until(() -> store.status().serving());
            return new RateLimiter(store)
                    .usage(POLICY, ANN).usages().stream()
                            .map(usage -> usage.used().orElseThrow())
                            .toList();
        }
    }

    private RedisStore.Builder builder() {
        return builder(redis.url());
    }

    private RedisStore.Builder builder(String url) {
        return RedisStore.builder(RedisURI.create(url))
                .timeout(Duration.ofSeconds(10))
                .saveFolder(folder);
    }

    private List<Path> files() {
        try (Stream<Path> files = Files.walk(folder)) {
            return files.filter(Files::isRegularFile).toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static String permissions(Path path) {
        try {
            return PosixFilePermissions.toString(Files.getPosixFilePermissions(path));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
