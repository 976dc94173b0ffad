package consumer;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.fixtures.Http;
import dev.ratelimit.fixtures.RedisProcess;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.util.ClassUtils;

class ShopTest {

    private static final boolean EVERYTHING =
            ClassUtils.isPresent("org.springframework.security.web.SecurityFilterChain", null);
    private static final String USER =
            "Authorization: Basic " + Base64.getEncoder().encodeToString("user:secret".getBytes(UTF_8));

    private ConfigurableApplicationContext app;

    @AfterEach
    void stop() {
        app.close();
    }

    @Test
    void oneDependencyAndOneAnnotationGiveA429() {
        Http http = EVERYTHING ? start("--ratelimit.store=memory") : start();

        Http.Answer first = http.get("/comments", USER);

        assertThat(first.budget()).isEqualTo("200 2/1/3600");
        assertThat(first.body().contains("Virtual")).isEqualTo(Runtime.version().feature() >= 21);
        assertThat(http.statuses(2, "/comments", USER)).containsExactly(200, 429);
        assertThat(http.get("/broken", USER).budget()).isEqualTo("500 2/1/3600");
    }

    @Test
    void redisSharesTheCountAndItsOutageIsSurvived() {
        try (RedisProcess redis = RedisProcess.start("appendonly yes", "requirepass pw")) {
            String[] settings = {
                "--spring.data.redis.port=" + redis.port(),
                "--spring.data.redis.password=pw",
                "--ratelimit.redis.timeout=5s",
                "--management.endpoint.ratelimit.access=read-only"
            };
            start(settings).get("/comments", USER);
            app.close();
            Http http = start(settings);
            assertThat(http.get("/comments", USER).budget()).startsWith("200 2/0/");

            redis.kill();

            assertThat(http.get("/comments", USER).budget()).isEqualTo("429 -/-/-");
            if (EVERYTHING) {
                await().until(() -> http.get("/actuator/health").body().contains("DEGRADED"));
                assertThat(http.get("/actuator/health").status()).isEqualTo(200);
            }
            redis.launch();
            await().until(() -> http.get("/comments", USER).budget().startsWith("429 2/0/"));
            if (EVERYTHING) {
                assertThat(http.get("/actuator/ratelimit/shop.comments/user/user", USER)
                                .body())
                        .contains("\"used\":2");
                assertThat(http.get("/actuator/metrics/ratelimit.decisions", USER)
                                .body())
                        .contains("shop.comments");
            }
        }
    }

    @Test
    void noForwardedHeaderStrategyLetsAClientChooseItsAddress() {
        for (String strategy : List.of("framework", "native")) {
            Http http = start(
                    "--ratelimit.store=memory",
                    "--server.forward-headers-strategy=" + strategy,
                    "--ratelimit.trusted-proxies=127.0.0.1",
                    "--ratelimit.policies.p.paths=/missing",
                    "--ratelimit.policies.p.limits.l.rate=1/h",
                    "--ratelimit.policies.p.limits.l.key=ip");

            assertThat(Stream.of("192.0.2.1, 203.0.113.1", "192.0.2.2, 203.0.113.1", "192.0.2.2, 203.0.113.2")
                            .map(chain -> http.get("/missing", USER, "X-Forwarded-For: " + chain)
                                    .status()))
                    .containsExactly(404, 429, 404);
            app.close();
        }
    }

    @Test
    void failuresAreCountedAndALoginPolicyIsChecked() {
        Http http = start(
                "--ratelimit.store=memory",
                "--ratelimit.policies.p.paths=/**",
                "--ratelimit.policies.p.failed-authentications=1/h");

        assertThat(http.statuses(2, "/comments")).isEqualTo(EVERYTHING ? List.of(401, 429) : List.of(200, 200));
        if (EVERYTHING) {
            assertThat(http.get("/comments").body()).contains("Too Many Requests");
            assertThatThrownBy(() -> start(
                            "--ratelimit.store=memory",
                            "--ratelimit.policies.p.paths=/login",
                            "--ratelimit.policies.p.limits.l=1/h"))
                    .hasMessageContaining("before-authentication");
        } else {
            assertThatThrownBy(() ->
                            start("--ratelimit.policies.p.refund-on=signed-in", "--ratelimit.policies.p.limits.l=1/h"))
                    .hasMessageContainingAll("p.refund-on", "Spring Security");
        }
    }

    private Http start(String... arguments) {
        app = SpringApplication.run(Shop.class, arguments);
        return new Http(app.getEnvironment().getProperty("local.server.port", Integer.class));
    }
}
