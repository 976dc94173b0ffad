package consumer;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.Http;
import dev.ratelimit.fixtures.Race;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.spring.Policies;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.util.ClassUtils;
import reactor.core.publisher.Flux;
import reactor.netty.DisposableServer;
import reactor.netty.http.server.HttpServer;

/** Two instances of a real gateway, on one Redis, before one backend. */
class GatewayTest {

    private static final List<String> REACHED = new CopyOnWriteArrayList<>();
    private static final List<ConfigurableApplicationContext> GATEWAYS = new ArrayList<>();
    private static final String ORIGIN = "Origin: https://shop.example";

    private static RedisProcess redis;
    private static DisposableServer backend;
    private static Http one;
    private static Http other;

    @BeforeAll
    static void start() {
        redis = RedisProcess.start();
        backend = HttpServer.create()
                .bindAddress(() -> new InetSocketAddress("127.0.0.1", 0))
                .handle((request, response) -> {
                    REACHED.add(request.uri());
                    return switch (request.uri()) {
                        case "/stream" ->
                            response.header("Content-Type", "text/event-stream")
                                    .sendString(Flux.just("data: word\n\n").concatWith(Flux.never()));
                        case "/completions" ->
                            response.header("Content-Type", "text/event-stream")
                                    .header(
                                            "X-Accepted",
                                            request.requestHeaders().get("Accept-Encoding"))
                                    .sendString(Flux.just("data: {\"usage\":{\"total_", "tokens\":42}}\n\n")
                                            .delayElements(Duration.ofMillis(10)));
                        case "/private" ->
                            response.status(401)
                                    .header("WWW-Authenticate", "Bearer")
                                    .sendString(Flux.just("who ", "are you?"));
                        default ->
                            response.header("X-Tokens-Used", "100")
                                    .header("RateLimit-Limit", "7")
                                    .sendString(request.receive()
                                            .aggregate()
                                            .asString()
                                            .defaultIfEmpty("ok"));
                    };
                })
                .bindNow();
        one = gateway();
        // Whoever sends a forwarded prefix, Boot 3.5 then believes it.
        other = gateway("--server.forward-headers-strategy=framework");
    }

    @AfterAll
    static void stop() {
        GATEWAYS.forEach(ConfigurableApplicationContext::close);
        backend.disposeNow();
        redis.close();
    }

    @BeforeEach
    void forget() {
        REACHED.clear();
    }

    @Test
    void exactlyTheAdmittedRequestsReachTheBackend() {
        assertThat(ClassUtils.isPresent("jakarta.servlet.Filter", null)).isFalse();
        assertThat(Race.run(
                        16,
                        60,
                        i -> (i % 2 == 0 ? one : other).get("/api/orders").status()))
                .filteredOn(status -> status == 200)
                .hasSize(10);

        Stream.of("/api/orders/", "/%61pi/orders", "/api;a=1/orders", "/api/../orders")
                .forEach(one::get);
        other.get("/orders", "X-Forwarded-Prefix: /api");

        assertThat(REACHED).hasSize(10);
    }

    @Test
    void aStreamsLastEventGivesTheFinalCostAndCannotBeCompressed() {
        Http.Answer first = one.send("POST", "/completions", "", "Accept-Encoding: gzip");

        assertThat(first.body()).isEqualTo("data: {\"usage\":{\"total_tokens\":42}}\n\n");
        assertThat(first.header("X-Accepted")).isEqualTo("identity");
        RateLimiter limiter = GATEWAYS.get(1).getBean(RateLimiter.class);
        Policy policy = GATEWAYS.get(1).getBean(Policies.class).get("completions");
        await().untilAsserted(() -> assertThat(limiter.usage(policy, Caller.of("ip", "127.0.0.1"))
                        .usage("tokens")
                        .used())
                .hasValue(42));
    }

    @Test
    void aGlobalFilterCanReportTheFinalCost() {
        assertThat(one.get("/images").budget()).startsWith("200 1000/500/");

        Policy policy = GATEWAYS.get(1).getBean(Policies.class).get("images");
        RateLimiter limiter = GATEWAYS.get(1).getBean(RateLimiter.class);
        await().untilAsserted(() -> assertThat(limiter.usage(policy, Caller.of("ip", "127.0.0.1"))
                        .usage("credits")
                        .used())
                .hasValue(30));
    }

    @Test
    void aBodyGivesTheKeyAndTheCostAndTheBackendGivesTheFinalCost() {
        String question = "{\"prompt\":\"" + "x".repeat(500_000) + "\",\"model\":\"large\",\"max_tokens\":850}";
        Function<Http, Http.Answer> ask =
                http -> http.send("POST", "/chat", question, "Content-Type: application/json", ORIGIN);

        Http.Answer first = ask.apply(one);
        assertThat(first.budget()).startsWith("200 1000/150/");
        assertThat(first.body()).isEqualTo(question);
        await().until(() -> ask.apply(other).budget().startsWith("200 1000/50/"));

        Http.Answer refusal = ask.apply(one);
        assertThat(refusal.status()).isEqualTo(429);
        assertThat(Stream.of(first, refusal)).allSatisfy(answer -> {
            assertThat(answer.header("Access-Control-Allow-Origin")).isEqualTo("https://shop.example");
            assertThat(answer.header("Access-Control-Expose-Headers")).contains("RateLimit-Remaining");
        });
        assertThat(one.send("OPTIONS", "/chat", "", ORIGIN, "Access-Control-Request-Method: POST")
                        .budget())
                .isEqualTo("200 -/-/-");
        assertThat(one.chunkedForm("/chat", "model=small&max_tokens=9").body()).isEqualTo("model=small&max_tokens=9");
        assertThat(REACHED).hasSize(3);
    }

    @Test
    void aSlotIsHeldWhileAStreamRunsAndFreedWhenItsClientHangsUp() throws IOException {
        try (Socket client = stream(one)) {
            assertThat(status(client)).isEqualTo("200");
            assertThat(other.get("/stream").status()).isEqualTo(429);
        }
        await().until(() -> {
            try (Socket client = stream(other)) {
                return status(client).equals("200");
            }
        });
        assertThat(REACHED).hasSize(2);
    }

    @Test
    void theRouteKeyIsTheMatchedPatternOrElseTheRoutesId() {
        assertThat(Stream.of("orders/1", "items/1", "orders/2", "made-up", "other")
                        .map(path -> one.get("/shop/" + path).status()))
                .containsExactly(200, 200, 429, 404, 429);
        assertThat(Stream.of("a", "b")
                        .map(path -> other.get("/shop/" + path, "Beta: yes").status()))
                .containsExactly(200, 429);
    }

    @Test
    void theBackends401sCountAsFailedAuthentications() {
        assertThat(one.get("/private").body()).isEqualTo("who are you?");

        Http.Answer refusal = other.get("/private");

        assertThat(refusal.budget()).startsWith("429 1/0/");
        assertThat(refusal.body()).startsWith("{").contains("Too Many Requests").endsWith("}");
        assertThat(refusal.header("WWW-Authenticate")).isNull();
    }

    @Test
    void aForwardMeetsItsTargetsAnnotation() {
        assertThat(Stream.of("/old-report", "/old-report", "/report")
                        .map(path -> one.get(path).budget().substring(0, 7)))
                .containsExactly("200 1/0", "429 1/0", "429 1/0");
    }

    private static Http gateway(String... settings) {
        ConfigurableApplicationContext gateway = new SpringApplicationBuilder(Gateway.class)
                .properties(
                        "backend=http://127.0.0.1:" + backend.port(),
                        "ratelimit.redis.url=" + redis.url(),
                        "ratelimit.redis.timeout=10s")
                .run(settings);
        GATEWAYS.add(gateway);
        return new Http(gateway.getEnvironment().getProperty("local.server.port", Integer.class));
    }

    private static Socket stream(Http gateway) throws IOException {
        Socket client = new Socket(InetAddress.getLoopbackAddress(), gateway.port());
        client.setSoTimeout(30_000);
        client.getOutputStream().write("GET /stream HTTP/1.1\r\nHost: localhost\r\n\r\n".getBytes(UTF_8));
        return client;
    }

    private static String status(Socket client) throws IOException {
        return new String(client.getInputStream().readNBytes(12), UTF_8).substring(9);
    }
}
