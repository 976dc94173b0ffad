package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.fixtures.Http;
import dev.ratelimit.fixtures.RedisCluster;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.fixtures.RedisSentinels;
import dev.ratelimit.fixtures.TlsFiles;
import dev.ratelimit.store.StoreException;
import io.micrometer.core.instrument.MeterRegistry;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;
import org.springframework.data.redis.connection.RedisStaticMasterReplicaConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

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

                redis.launch();
                await().until(() -> meters.get("ratelimit.store.outage").gauge().value() == 0);

                assertThat(app.http.get("/closed").budget()).isEqualTo("200 1/0/3600");
                assertThat(app.http.get("/actuator/health").body()).doesNotContain("DEGRADED");
            }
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
