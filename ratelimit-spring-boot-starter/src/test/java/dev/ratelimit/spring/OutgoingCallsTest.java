package dev.ratelimit.spring;

import static dev.ratelimit.spring.Worker.outcomes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.fixtures.RedisProcess;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.http.client.JdkClientHttpRequestFactory;
import org.springframework.web.client.RestClient;
import org.springframework.web.reactive.function.client.WebClient;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;

/** The interceptor for {@code RestClient} and the filter for {@code WebClient}. */
class OutgoingCallsTest {

    private static final String POLICIES = """
            ratelimit.policies:
              api: { max-wait: 0s, limits.hour: 100/h }
              patient.limits.short: 1/10s
              metered:
                max-wait: 0s
                refund-on: 5xx
                units.tokens: { cost: "query:most", default-cost: 100, final-cost: "response-header:X-Used" }
                limits:
                  tokens: { rate: 1000/min, unit: tokens }
                  bytes: { rate: 1000/min, unit: response-bytes, refund-on: [] }
                  writes: { rate: 5/min, methods: write }
                  slots: { concurrent: 1 }
                  time: { rate: 60k/min, unit: milliseconds }
            """;

    interface Calls {
        /** Returns the status, having read the body. */
        int ask(String query);
    }

    enum Client {
        REST_CLIENT {
            @Override
            Calls of(Worker worker, String policy, String url) {
                RestClient client = restClient(worker, policy, url);
                return query -> client.get().uri("/?" + query).exchange((request, response) -> {
                    response.getBody().readAllBytes();
                    return response.getStatusCode().value();
                });
            }
        },
        WEB_CLIENT {
            @Override
            Calls of(Worker worker, String policy, String url) {
                WebClient client = webClient(worker, policy, url);
                return query -> client.get()
                        .uri("/?" + query)
                        .exchangeToMono(response -> response.toEntity(String.class))
                        .block()
                        .getStatusCode()
                        .value();
            }
        };

        abstract Calls of(Worker worker, String policy, String url);
    }

    private final Vendor vendor = new Vendor();

    @AfterEach
    void stop() {
        vendor.close();
    }

    @ParameterizedTest
    @EnumSource
    void aRetryAfterPausesEveryInstance(Client client) {
        String yaml = POLICIES + Worker.sharing(RedisProcess.shared());
        try (Worker one = Worker.start(App.On.AS_CONFIGURED, yaml);
                Worker other = Worker.start(App.On.AS_CONFIGURED, yaml)) {
            assertThat(client.of(one, "api", vendor.url()).ask("status=429&Retry-After=120"))
                    .isEqualTo(429);

            assertThat(waitOf(client.of(other, "api", vendor.url())))
                    .isBetween(Duration.ofSeconds(90), Duration.ofSeconds(120));
            assertThat(vendor.arrivals).hasSize(1);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "429, 7, 7000",
        "429, 0.25, 250",
        "429, 86400, 600000",
        "429, 99999999999999999999999, 600000",
        "429, 'Fri, 01 Jan 2100 00:00:00 GMT', 600000",
        "429, 'Sun, 06 Nov 1994 08:49:37 GMT', 0",
        "429, -5, 0",
        "429, soon, 0",
        "200, 7, 0"
    })
    void aPauseIsAsLongAsTheVendorAsksUpToTheBound(int status, String retryAfter, long millis) {
        try (Worker worker = Worker.start(POLICIES)) {
            Calls call = Client.REST_CLIENT.of(worker, "api", vendor.url());

            call.ask("status=" + status + "&Retry-After=" + retryAfter);

            assertThat(waitOf(call)).hasMillis(millis);
            worker.clock.advance(millis);
            assertThat(waitOf(call)).isZero();
        }
    }

    @Test
    void aDateIsReadByTheVendorsClock() {
        try (Worker worker = Worker.start(POLICIES)) {
            worker.clock.set("2001-01-01T00:00:00Z");
            Calls call = Client.WEB_CLIENT.of(worker, "api", vendor.url());

            call.ask("status=429&Retry-After="
                    + DateTimeFormatter.RFC_1123_DATE_TIME.format(
                            ZonedDateTime.now(ZoneOffset.UTC).plusSeconds(100)));

            assertThat(waitOf(call)).isBetween(Duration.ofSeconds(70), Duration.ofSeconds(101));
        }
    }

    @Test
    void accountsCountAndPauseApart() {
        try (Worker worker = Worker.start(POLICIES)) {
            RestClient client = RestClient.builder()
                    .requestInterceptor(worker.bean(RestClientLimits.class)
                            .of(
                                    "api",
                                    request -> Caller.of(
                                            "account", request.getURI().getPath())))
                    .build();
            Consumer<String> call = account -> client.get()
                    .uri(vendor.url() + account + "?status=429&Retry-After=9")
                    .exchange((request, response) -> "");

            assertThat(outcomes(2, () -> call.accept("/a")) + outcomes(2, () -> call.accept("/b")))
                    .isEqualTo("+-+-");
        }
    }

    @ParameterizedTest
    @EnumSource
    void aCallWaitsByDefault(Client client) {
        try (Worker worker = Worker.start(POLICIES)) {
            Calls call = client.of(worker, "patient", vendor.url());
            call.ask("");

            CompletableFuture<Integer> second =
                    CompletableFuture.supplyAsync(() -> call.ask(""), task -> new Thread(task).start());
            await().during(Duration.ofMillis(300)).until(() -> !second.isDone() && vendor.arrivals.size() == 1);
            worker.clock.advance(10_000);

            assertThat(second).succeedsWithin(Duration.ofSeconds(20)).isEqualTo(200);
        }
    }

    @ParameterizedTest
    @EnumSource
    void costsAndRefundsFollowTheResponse(Client client) {
        try (Worker worker = Worker.start(App.On.REDIS, POLICIES)) {
            Calls call = client.of(worker, "metered", vendor.url());
            vendor.endOfStreams.complete(null);

            call.ask("most=900&X-Used=30&stream=twelve-bytes");
            assertThat(worker.used("metered", "bytes")).isEqualTo(12);
            call.ask("most=7");
            call.ask("status=503");
            assertThatThrownBy(() -> call.ask("drop=1")).isNotInstanceOf(RateLimitExceededException.class);

            assertThat(Stream.of("tokens", "writes", "slots").map(limit -> worker.used("metered", limit)))
                    .containsExactly(37L, 0L, 0L);
        }
    }

    @Test
    void aStreamHoldsItsSlotUntilItEndsOrIsClosed() throws IOException {
        try (Worker worker = Worker.start(POLICIES)) {
            RestClient client = restClient(worker, "metered", vendor.url());

            try (InputStream body = client.get().uri("/?stream=ab").retrieve().body(InputStream.class)) {
                assertThat(body.read()).isEqualTo('a');
                assertThat(worker.used("metered", "slots")).isOne();
                worker.clock.advance(40);
                vendor.endOfStreams.complete(null);
                assertThat(body.readAllBytes()).hasSize(1);
                assertThat(worker.used("metered", "slots")).isZero();
                worker.clock.advance(500);
            }
            assertThat(worker.used("metered", "time")).isEqualTo(40);

            client.get().uri("/?stream=ab").retrieve().body(InputStream.class).close();
            assertThat(worker.used("metered", "slots")).isZero();
        }
    }

    @Test
    void aCancelledStreamOrWaiterKeepsNothing() {
        try (Worker worker = Worker.start(App.On.REDIS, POLICIES)) {
            List<byte[]> chunks = new CopyOnWriteArrayList<>();
            Disposable stream = webClient(worker, "metered", vendor.url())
                    .get()
                    .uri("/?stream=first")
                    .retrieve()
                    .bodyToFlux(byte[].class)
                    .subscribe(chunks::add);
            await().until(() -> !chunks.isEmpty());
            assertThat(worker.used("metered", "slots")).isOne();
            stream.dispose();
            await().until(() -> worker.used("metered", "slots") == 0);

            Mono<?> call =
                    webClient(worker, "patient", vendor.url()).get().retrieve().toBodilessEntity();
            call.block();
            assertThat(call.timeout(Duration.ofMillis(200), Mono.empty()).blockOptional())
                    .isEmpty();
            worker.clock.advance(10_000);
            await().during(Duration.ofMillis(400)).until(() -> worker.used("patient", "short") == 0);
            assertThat(vendor.arrivals).hasSize(2);
        }
    }

    @Test
    void aResponseThatAnOuterFilterDropsFreesItsSlot() {
        try (Worker worker = Worker.start(POLICIES)) {
            WebClient client = webClient(worker, "metered", vendor.url())
                    .mutate()
                    .filters(filters -> filters.add(
                            0,
                            (request, next) ->
                                    next.exchange(request).then(Mono.error(new IllegalStateException("dropped")))))
                    .build();

            assertThatThrownBy(() -> client.get().retrieve().toBodilessEntity().block())
                    .hasMessage("dropped");

            await().atMost(Duration.ofSeconds(30)).until(() -> worker.used("metered", "slots") == 0);
        }
    }

    @ParameterizedTest
    @EnumSource
    void anUnknownPolicyIsAMistakeUnlessLimitingIsOff(Client client) {
        try (Worker on = Worker.start(POLICIES);
                Worker off = Worker.start("ratelimit.enabled: false")) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> client.of(on, "nope", vendor.url()))
                    .withMessageContaining("'nope'");

            Calls call = client.of(off, "nope", vendor.url());
            assertThat(outcomes(3, () -> call.ask("status=429&Retry-After=60"))).isEqualTo("+++");
        }
    }

    /** Zero if the call is admitted. */
    private static Duration waitOf(Calls call) {
        try {
            call.ask("");
            return Duration.ZERO;
        } catch (RateLimitExceededException refused) {
            return refused.retryAfter().orElseThrow();
        }
    }

    private static RestClient restClient(Worker worker, String policy, String url) {
        return RestClient.builder()
                .baseUrl(url)
                .requestFactory(new JdkClientHttpRequestFactory())
                .requestInterceptor(worker.bean(RestClientLimits.class).of(policy))
                .build();
    }

    private static WebClient webClient(Worker worker, String policy, String url) {
        return WebClient.builder()
                .baseUrl(url)
                .filter(worker.bean(WebClientLimits.class).of(policy))
                .build();
    }
}
