package consumer;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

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
        if (app != null) {
            app.close();
        }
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
        for (String strategy :
                List.of("server.forward-headers-strategy=framework", "spring.main.cloud-platform=kubernetes")) {
            Http http = start(
                    "--ratelimit.store=memory",
                    "--" + strategy,
                    "--ratelimit.exempt.addresses=10.20.0.0/16",
                    "--ratelimit.trusted-proxies=127.0.0.1",
                    "--ratelimit.policies.p.paths=/missing",
                    "--ratelimit.policies.p.limits.l.rate=1/h",
                    "--ratelimit.policies.p.limits.l.key=ip");

            assertThat(Stream.of("192.0.2.1, 192.168.7.7", "10.20.0.1, 192.168.7.7", "192.0.2.2, 192.168.7.8")
                            .map(chain -> http.get("/missing", USER, "X-Forwarded-For: " + chain)
                                    .status()))
                    .containsExactly(404, 429, 404);
            app.close();
        }
    }

    @Test
    void aBodyIsReadForItsKeyWithinTheContainersLimits() {
        Http http = start(
                "--ratelimit.store=memory",
                "--server.tomcat.max-http-form-post-size=10KB",
                "--server.jetty.max-http-form-post-size=10KB",
                "--server.undertow.max-http-post-size=10KB",
                "--ratelimit.policies.p.paths=/echo",
                "--ratelimit.policies.p.stage=before-authentication",
                "--ratelimit.policies.p.response.body=envelope",
                "--ratelimit.policies.p.limits.l.rate=1/h",
                "--ratelimit.policies.p.limits.l.key=param:name");
        Http.Answer first = http.send("POST", "/echo", "{\"name\":\"ann\"}", USER, "Content-Type: application/json");

        // Spring Security's default refuses a post that has no CSRF token.
        assertThat(first.status() == 200 ? first.body() : "denied")
                .isEqualTo(EVERYTHING ? "denied" : "{\"name\":\"ann\"}");
        assertThat(http.form("/echo", "name=ANN").body()).startsWith("{\"error\":{\"type\":\"rate_limit_error\"");
        assertThat(http.send(
                                "POST",
                                "/echo",
                                "--b\r\nContent-Disposition: form-data; name=\"name\"\r\n\r\nann\r\n--b--\r\n",
                                "Content-Type: multipart/form-data; boundary=b")
                        .status())
                .isEqualTo(429);
        // Undertow refuses it by itself.
        assertThat(http.form("/echo", "name=bob&pad=" + "x".repeat(20_000)).status())
                .isEqualTo(
                        ClassUtils.isPresent("io.undertow.Undertow", null)
                                ? http.form("/unlimited", "x".repeat(20_000)).status()
                                : 413);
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

    @Test
    void theConsoleChangesACallerWithSpringSecuritysCsrfToken() {
        assumeTrue(EVERYTHING);
        start(
                "--ratelimit.store=memory",
                "--management.endpoint.ratelimit.access=unrestricted",
                "--management.server.port=0",
                "--management.server.address=127.0.0.1");
        Http http = new Http(app.getEnvironment().getProperty("local.management.port", Integer.class));
        Http.Answer session = http.get("/actuator/ratelimit/session", USER, "Sec-Fetch-Site: same-origin");
        String[] headers = {
            USER,
            "Content-Type: application/json",
            "Cookie: " + session.header("Set-Cookie").split(";")[0],
            "X-CSRF-TOKEN: " + session.body().replaceAll(".*X-CSRF-TOKEN\":\"([^\"]+).*", "$1")
        };
        String caller = "/actuator/ratelimit/shop.comments/user?id=bob";

        assertThat(http.get("/actuator/ratelimit/console", USER).header("Content-Type"))
                .startsWith("text/html");
        assertThat(http.send("POST", caller, "{\"ban\":true,\"duraton\":\"1h\"}", headers)
                        .body())
                .contains("'duraton'");
        assertThat(http.send("POST", caller, "{\"ban\":true}", headers).body()).contains("\"by\":\"user\"");
        assertThat(http.send("DELETE", caller + "&remove=ban", "", headers).body())
                .contains("\"id\":\"bob\"");
    }

    private Http start(String... arguments) {
        app = SpringApplication.run(Shop.class, arguments);
        return new Http(app.getEnvironment().getProperty("local.server.port", Integer.class));
    }
}
