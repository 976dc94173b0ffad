package consumer;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.Http;
import dev.ratelimit.fixtures.Race;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.spring.Policies;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.util.ClassUtils;
import reactor.blockhound.BlockHound;

/** Every test also fails if anything blocks one of Netty's event loops, even to write a log. */
class ShopTest {

    private static final boolean EVERYTHING =
            ClassUtils.isPresent("org.springframework.security.core.Authentication", null);
    private static final boolean UNDERTOW = ClassUtils.isPresent("io.undertow.Undertow", null);
    private static final String USER = basic("user:secret");
    private static final String ORIGIN = "Origin: https://shop.example";
    private static final Set<String> BLOCKED = ConcurrentHashMap.newKeySet();

    private ConfigurableApplicationContext app;

    @BeforeAll
    static void watchTheEventLoops() {
        if (UNDERTOW) {
            return;
        }
        BlockHound.install(builder ->
                builder.blockingMethodCallback(method -> BLOCKED.add(Stream.of(new Throwable().getStackTrace())
                        .limit(45)
                        .map(Object::toString)
                        .collect(joining("\n\t", method + "\n\t", "\n")))));
    }

    @AfterEach
    void nothingHasBlocked() {
        // Jackson takes a lock when it first meets a type, and springdoc scans the class path.
        List<String> blocked = BLOCKED.stream()
                .filter(trace -> !trace.contains(".databind.") && !trace.contains("org.springdoc."))
                .toList();
        app.close();
        BLOCKED.clear();
        assertThat(blocked).isEmpty();
    }

    @Test
    void oneDependencyGivesEveryFeatureWithNoServletApi() {
        Http http = start("--ratelimit.store=memory");
        assertThat(ClassUtils.isPresent("jakarta.servlet.Filter", null)).isEqualTo(UNDERTOW);

        assertThat(http.send("OPTIONS", "/chat?a=1", "", ORIGIN, "Access-Control-Request-Method: POST", "Pin: 1")
                        .budget())
                .isEqualTo("200 -/-/-");
        assertThat(IntStream.range(0, 3)
                        .mapToObj(i -> http.get("/comments", USER, "X-Forwarded-For: 192.0.2." + i + ", 10.0.0.7")
                                .budget()
                                .substring(0, 8)))
                .containsExactly("200 2/1/", "200 2/0/", "429 2/0/");
        Http.Answer refusal = http.get("/comments", USER, ORIGIN, "X-Forwarded-For: 10.0.0.7");
        assertThat(refusal.header("Access-Control-Allow-Origin")).isEqualTo("*");
        assertThat(refusal.header("Access-Control-Expose-Headers")).contains("Retry-After");
        assertThat(http.get("/refused", USER, "Accept-Language: de").body()).isEqualTo("refused in de");
        http.get("/comments", USER, "X-Real-IP: 192.0.2.1");
        await().until(() -> Files.readString(Path.of(app.getEnvironment().getProperty("logging.file.name")))
                .contains("A trusted proxy sends X-Real-IP"));
        assertThat(chat(http, 40)).containsOnly("200 small");
        await().until(() -> tokens() == 400);
        assertThat(http.send(
                                "POST",
                                "/login",
                                "--b\r\nContent-Disposition: form-data; name=\"username\"\r\n\r\nann\r\n--b--\r\n",
                                "Content-Type: multipart/form-data; boundary=b")
                        .header("RateLimit-Remaining"))
                .isEqualTo("2");

        if (EVERYTHING) {
            assertThat(Stream.of("secret", "secret", "secret", "secret", "a", "b")
                            .map(password -> http.form("/login", "username=user&password=" + password)
                                    .status()))
                    .containsOnly(302);
            assertThat(http.statuses(2, "/refused")).containsExactly(401, 429);
            assertThat(http.get("/v3/api-docs", USER).body())
                    .contains("2 per hour")
                    .doesNotContain("Costs");
            assertThat(http.get("/actuator/metrics/ratelimit.decisions", USER).body())
                    .contains("shop.comments");
            assertThat(http.statuses(2, "/comments", basic("user:guess"))).containsExactly(401, 429);
        }
    }

    @Test
    void redisIsUsedLostAndWrittenBackToWithWaitersAndSlots() {
        try (RedisProcess redis = RedisProcess.start("appendonly yes")) {
            Http http = start("--ratelimit.redis.url=" + redis.url(), "--ratelimit.redis.timeout=2s");
            assertThat(chat(http, 40)).containsOnly("200 small");
            await().until(() -> tokens() == 400);

            redis.kill();
            assertThat(chat(http, 40)).containsOnly("200 small");
            assertThat(tokens()).isEqualTo(-1);
            redis.launch();
            int rounds = 2;
            do {
                assertThat(chat(http, 40)).containsOnly("200 small");
            } while (++rounds < 100 && tokens() < 0);
            long used = rounds * 400L;
            await().untilAsserted(() -> assertThat(tokens()).isEqualTo(used));

            redis.pause();
            assertThat(chat(http, 20)).containsOnly("200 small");
            redis.resume();
            await().atMost(Duration.ofSeconds(30)).until(() -> tokens() > used);
            if (EVERYTHING) {
                assertThat(http.get("/actuator/ratelimit/chat/param/small", USER)
                                .body())
                        .contains("\"known\":true");
                assertThat(http.get("/actuator/health", USER).status()).isEqualTo(200);
                assertThat(http.get("/actuator/ratelimit/console", USER).header("Content-Type"))
                        .startsWith("text/html");
                assertThat(ban(http, "{\"ban\":true,\"duraton\":\"1h\"}", "same-origin"))
                        .contains("'duraton'");
                assertThat(ban(http, "{\"ban\":true}", "cross-site")).contains("another site");
                assertThat(ban(http, "{\"ban\":true}", "same-origin")).contains("\"by\":\"user\"");
            }

            http.get("/sleep", USER);
            assertThat(BLOCKED.removeIf(trace -> trace.contains("consumer.Shop.sleep")))
                    .as("the watch finds what does block")
                    .isEqualTo(!UNDERTOW);
        }
    }

    private Http start(String... settings) {
        app = new SpringApplicationBuilder(Shop.class)
                .properties("sign-in.outcome=" + (EVERYTHING ? "signed-in" : "2xx"))
                .run(settings);
        return new Http(app.getEnvironment().getProperty("local.server.port", Integer.class));
    }

    private static String ban(Http http, String json, String site) {
        return http.send(
                        "POST",
                        "/actuator/ratelimit/chat/param/large",
                        json,
                        USER,
                        "Content-Type: application/json",
                        "Sec-Fetch-Site: " + site)
                .body();
    }

    /** More at once than there are slots, and faster than the pace. */
    private static List<String> chat(Http http, int count) {
        return Race.run(8, count, i -> {
            Http.Answer answer = http.send(
                    "POST",
                    "/chat",
                    "{\"model\":\"small\",\"max_tokens\":500}",
                    "Content-Type: application/json",
                    USER);
            return answer.status() + " " + answer.body();
        });
    }

    private long tokens() {
        return app.getBean(RateLimiter.class)
                .usage(app.getBean(Policies.class).get("chat"), Caller.of("param", "small"))
                .usage("tokens")
                .used()
                .orElse(-1);
    }

    private static String basic(String credentials) {
        return "Authorization: Basic " + Base64.getEncoder().encodeToString(credentials.getBytes(UTF_8));
    }
}
