package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.Heap;
import dev.ratelimit.fixtures.Http;
import dev.ratelimit.fixtures.RedisCluster;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.fixtures.RedisSentinels;
import dev.ratelimit.fixtures.TlsFiles;
import dev.ratelimit.store.Store;
import dev.ratelimit.store.StoreException;
import io.lettuce.core.RedisCredentials;
import io.lettuce.core.RedisCredentialsProvider;
import io.lettuce.core.internal.HostAndPort;
import io.lettuce.core.resource.MappingSocketAddressResolver;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.MeterRegistry;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.data.redis.autoconfigure.ClientResourcesBuilderCustomizer;
import org.springframework.boot.data.redis.autoconfigure.DataRedisConnectionDetails;
import org.springframework.boot.data.redis.autoconfigure.LettuceClientConfigurationBuilderCustomizer;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;
import org.springframework.data.redis.connection.RedisConfiguration;
import org.springframework.data.redis.connection.RedisStaticMasterReplicaConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.connection.lettuce.RedisCredentialsProviderFactory;
import reactor.core.publisher.Mono;

/** How the starter finds Redis, and what a client sees when it fails. */
@ExtendWith(OutputCaptureExtension.class)
class RedisConnectionTest {

    private static final String POLICY =
            "ratelimit.redis.timeout: 10s\nratelimit.policies.p: { paths: /x, limits.l: 9/300d }\n";

    @Test
    void aServerWithAnAclUserAndADatabase() {
        try (RedisProcess redis = RedisProcess.start("requirepass admin", "user limiter on >p@ss ~* +@all")) {
            assertShared(
                    "spring.data.redis: { host: 127.0.0.1, port: %d, username: limiter, password: p@ss, database: 2 }"
                            .formatted(redis.port()));

            try (App app = start(
                    POLICY + "ratelimit.redis.url: redis://limiter:p%%40ss@127.0.0.1:%d/2".formatted(redis.port()),
                    App.WithSpringData.class)) {
                assertThat(app.http.get("/x").budget()).startsWith("200 9/6/");
            }
            assertThat(redis.admin().info("keyspace")).contains("db2:").doesNotContain("db0:");
        }
    }

    @Test
    void tlsByAnSslBundle(@TempDir Path folder) throws Exception {
        TlsFiles files = TlsFiles.create(folder);
        int port = RedisProcess.freePort();
        try (RedisProcess redis = files.startRedis(port)) {
            assertShared("""
                    spring.ssl.bundle.pem.redis.truststore.certificate: file:%s
                    spring.data.redis: { host: 127.0.0.1, port: %d, ssl.bundle: redis }
                    """.formatted(files.certificate(), port));
            assertThat(redis.scriptCalls()).isPositive();
        }
    }

    @Test
    void sentinel() {
        try (RedisSentinels redis = new RedisSentinels()) {
            assertShared(
                    "spring.data.redis: { password: %s, sentinel: { master: %s, nodes: '127.0.0.1:%d', password: %s } }"
                            .formatted(
                                    RedisSentinels.PASSWORD,
                                    RedisSentinels.MASTER,
                                    redis.sentinel.port(),
                                    RedisSentinels.SENTINEL_PASSWORD));
        }
    }

    @Test
    void cluster() {
        try (RedisCluster cluster = new RedisCluster("requirepass pw")) {
            assertShared("spring.data.redis: { password: pw, cluster.nodes: '%s' }".formatted(cluster.addresses()));
        }
    }

    static class OwnFactory {
        @Bean
        LettuceConnectionFactory factory(Environment environment) {
            return new LettuceConnectionFactory(new RedisStaticMasterReplicaConfiguration(
                    "127.0.0.1", environment.getProperty("port", Integer.class)));
        }
    }

    @Test
    void theApplicationsOwnFactory(CapturedOutput log) {
        try (RedisProcess redis = RedisProcess.start();
                App app = start(POLICY + "port: " + redis.port(), OwnFactory.class)) {
            assertThat(app.http.get("/x").budget()).startsWith("200 9/8/");
            assertThat(log.getOut()).contains("Rate limits are kept in Redis at 127.0.0.1:" + redis.port());
        }
    }

    @Test
    void theLimitersOwnRedisTakesAnSslBundle(@TempDir Path folder) throws Exception {
        TlsFiles files = TlsFiles.create(folder);
        int port = RedisProcess.freePort();
        String settings = POLICY + """
                spring.ssl.bundle.pem.limits.truststore.certificate: file:%s
                ratelimit.redis.url: rediss://127.0.0.1:%d
                ratelimit.redis.ssl.bundle:\s""".formatted(files.certificate(), port);
        try (RedisProcess redis = files.startRedis(port);
                App app = start(settings + "limits")) {
            assertThat(app.http.get("/x").budget()).startsWith("200 9/8/");
            assertThat(redis.scriptCalls()).isPositive();
            assertThatThrownBy(() -> start(settings + "limist").close())
                    .rootCause()
                    .hasMessageContainingAll("ratelimit.redis.ssl.bundle", "limist");
        }
    }

    @Test
    void theLimitersOwnSentinelsTakeAPassword() {
        try (RedisSentinels redis = new RedisSentinels();
                App app = start(POLICY
                        + """
                        ratelimit.redis.url: redis-sentinel://:%s@127.0.0.1:%d?sentinelMasterId=%s
                        ratelimit.redis.sentinel.password: %s
                        """.formatted(
                                        RedisSentinels.PASSWORD,
                                        redis.sentinel.port(),
                                        RedisSentinels.MASTER,
                                        RedisSentinels.SENTINEL_PASSWORD))) {
            assertThat(app.http.get("/x").budget()).startsWith("200 9/8/");
        }
    }

    @Test
    void aPrimaryThatIsListedAfterItsReplica() {
        try (RedisProcess primary = RedisProcess.start();
                RedisProcess replica = RedisProcess.start("replicaof 127.0.0.1 " + primary.port())) {
            assertShared("spring.data.redis.masterreplica.nodes: '127.0.0.1:%d,127.0.0.1:%d'"
                    .formatted(replica.port(), primary.port()));
        }
    }

    static class Details {
        @Bean
        DataRedisConnectionDetails details(Environment environment) {
            return new DataRedisConnectionDetails() {
                @Override
                public String getPassword() {
                    return "pw";
                }

                @Override
                public Standalone getStandalone() {
                    return Standalone.of("127.0.0.1", environment.getProperty("port", Integer.class), 3);
                }
            };
        }
    }

    @Test
    void connectionDetailsWinOverThePropertiesWithAnyClientOrNone() {
        try (RedisProcess redis = RedisProcess.start("requirepass pw")) {
            String settings = POLICY
                    + "port: %d\nspring.data.redis: { host: 127.0.0.1, port: %d, client-type: "
                            .formatted(redis.port(), RedisProcess.shared().port());
            int left = 8;
            for (String client : List.of("jedis", "lettuce")) {
                try (App app = start(settings + client + " }", Details.class, App.WithSpringData.class)) {
                    assertThat(app.http.get("/x").budget()).startsWith("200 9/" + left-- + "/");
                }
            }
            try (App app = start(settings + "jedis }", Details.class)) {
                assertThat(app.http.get("/x").budget()).startsWith("200 9/6/");
            }
            assertThat(redis.admin().info("keyspace")).contains("db3:");
        }
    }

    /** Maps one port to another, and takes a while to tell the password. */
    static class Customized {
        @Bean
        ClientResourcesBuilderCustomizer resolver(Environment environment) {
            return resources ->
                    resources.socketAddressResolver(MappingSocketAddressResolver.create((HostAndPort address) ->
                            HostAndPort.of("127.0.0.1", environment.getProperty("port", Integer.class))));
        }

        @Bean
        LettuceClientConfigurationBuilderCustomizer credentials() {
            return client -> client.redisCredentialsProviderFactory(new RedisCredentialsProviderFactory() {
                @Override
                public RedisCredentialsProvider createCredentialsProvider(RedisConfiguration configuration) {
                    return () -> Mono.delay(Duration.ofMillis(1500)).map(tick -> RedisCredentials.just(null, "pw"));
                }
            });
        }
    }

    @Test
    void theApplicationsAddressResolverAndSlowCredentialsWorkAfterARestartToo() {
        try (RedisProcess redis = RedisProcess.start("requirepass pw", "appendonly yes");
                App app = start(
                        POLICY
                                + "port: %d\nspring.data.redis: { host: 127.0.0.1, port: %d }"
                                        .formatted(
                                                redis.port(),
                                                RedisProcess.shared().port()),
                        Customized.class,
                        App.WithSpringData.class)) {
            assertThat(app.http.get("/x").budget()).startsWith("200 9/8/");
            Store store = app.bean(Store.class);

            redis.kill();
            await().until(() -> !store.status().serving());
            redis.launch();

            await().atMost(Duration.ofSeconds(30)).until(() -> store.status().serving());
            assertThat(app.http.get("/x").budget()).startsWith("200 9/7/");
        }
    }

    @Test
    void theApplicationsConnectTimeoutHolds() throws Exception {
        try (RedisProcess redis = RedisProcess.start()) {
            redis.pause();
            CompletableFuture<App> starting = CompletableFuture.supplyAsync(() -> start("""
                    ratelimit.policies.p: { paths: /x, limits.l: 9/300d }
                    spring.data.redis: { host: 127.0.0.1, port: %d, connect-timeout: 60s }
                    """.formatted(redis.port())));
            await().atMost(Duration.ofSeconds(60)).until(() -> Heap.storeThreads() > 0);

            // Longer than the store waits by itself.
            Thread.sleep(7_000);
            assertThat(starting).isNotDone();
            redis.resume();

            try (App app = starting.join()) {
                assertThat(app.bean(Store.class).status().serving()).isTrue();
            }
        }
    }

    @Test
    void aRejectedPasswordStopsTheStartUpAndIsNotPrinted(CapturedOutput log) {
        try (RedisProcess redis = RedisProcess.start("requirepass right")) {
            assertThatThrownBy(
                            () -> start(POLICY + "ratelimit.redis.url: redis://:wrong-secret@127.0.0.1:" + redis.port())
                                    .close())
                    .hasRootCauseInstanceOf(StoreException.class);
            assertThatThrownBy(() -> start(POLICY + "ratelimit.redis.url: redis://:wrong-secret^@host")
                            .close())
                    .rootCause()
                    .hasMessageContaining("not a Redis URL");
            assertThat(log.getAll())
                    .contains("APPLICATION FAILED TO START", "Check the user name and the password")
                    .doesNotContain("wrong-secret");
        }
    }

    @Test
    void anOutageShowsInHeadersHealthAndMetricsAndNeverAsAnError() {
        try (RedisProcess redis = RedisProcess.start()) {
            redis.kill();
            try (App app = start("""
                    management.endpoint.health.show-details: always
                    ratelimit.redis: { url: "%s", timeout: 2s }
                    ratelimit.policies:
                      local: { paths: /local, limits.l: 2/h }
                      open: { paths: /open, on-outage: admit, limits.l: 1/h }
                      closed: { paths: /closed, on-outage: unavailable, limits.l: 1/h }
                    """.formatted(redis.url()))) {
                assertThat(Stream.of("/local", "/local", "/local", "/open", "/open", "/closed")
                                .map(path -> app.http.get(path).budget()))
                        .containsExactly("200 -/-/-", "200 -/-/-", "429 -/-/-", "200 -/-/-", "200 -/-/-", "503 -/-/-");
                assertThat(Integer.parseInt(app.http.get("/local").header("Retry-After")))
                        .isBetween(3500, 3600);
                assertThat(ResponsesTest.json(app.http.get("/closed"))).containsEntry("status", 503);
                Http.Answer health = app.http.get("/actuator/health");
                assertThat(health.status()).isEqualTo(200);
                assertThat(ResponsesTest.json(health)).containsEntry("status", "UP");
                assertThat(health.body()).contains("\"ratelimit\"", "DEGRADED", "is away");
                MeterRegistry meters = app.bean(MeterRegistry.class);
                assertThat(meters.get("ratelimit.store.outage").gauge().value()).isOne();
                assertThat(meters.get("ratelimit.decisions")
                                .tags("policy", "closed", "outcome", "unavailable")
                                .counter()
                                .count())
                        .isEqualTo(2);
                assertThat(meters.get("ratelimit.store.local.decisions")
                                .functionCounter()
                                .count())
                        .isEqualTo(8);

                redis.launch();
                await().until(() -> meters.get("ratelimit.store.outage").gauge().value() == 0);

                assertThat(app.http.get("/closed").budget()).isEqualTo("200 1/0/3600");
                assertThat(app.http.get("/actuator/health").body()).doesNotContain("DEGRADED");
            }
        }
    }

    @Test
    void callersThatMemoryForgetsAreCounted() {
        try (App app = start(POLICY + "ratelimit.max-memory: 1MB")) {
            FunctionCounter forgotten = app.bean(MeterRegistry.class)
                    .get("ratelimit.memory.forgotten")
                    .functionCounter();
            assertThat(forgotten.count()).isZero();

            Policy policy = app.bean(Policies.class).get("p");
            RateLimiter limiter = app.bean(RateLimiter.class);
            IntStream.range(0, 50_000).forEach(i -> limiter.tryAcquire(policy, Caller.of("k", "" + i)));

            assertThat(forgotten.count()).isBetween(25_000.0, 50_000.0);
        }
    }

    /** The same properties reach the same Redis, with Spring Data's factory and without it. */
    private static void assertShared(String settings) {
        try (App app = start(POLICY + settings)) {
            assertThat(app.http.get("/x").budget()).startsWith("200 9/8/");
        }
        try (App app = start(POLICY + settings, App.WithSpringData.class)) {
            assertThat(app.http.get("/x").budget()).startsWith("200 9/7/");
        }
    }

    private static App start(String yaml, Class<?>... classes) {
        return App.start(
                App.On.AS_CONFIGURED,
                yaml,
                Stream.concat(Stream.of(Anything.class), Stream.of(classes)).toArray(Class<?>[]::new));
    }
}
