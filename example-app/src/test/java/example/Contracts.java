package example;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Caller;
import dev.ratelimit.Claim;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.Http;
import dev.ratelimit.fixtures.Race;
import dev.ratelimit.spring.Policies;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** What the four APIs promise their users, over HTTP. Each test has callers and a client address of its own. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class Contracts {

    private static final long SECOND = 1_000;
    private static final String RESERVATIONS = "/booking/reservations";

    private final AtomicInteger addresses = new AtomicInteger();
    private Instances app;
    private String address;
    private String id;

    abstract Instances start();

    @BeforeAll
    void startInstances() {
        app = start();
    }

    @AfterAll
    void stopInstances() {
        app.close();
    }

    @BeforeEach
    void becomeSomeoneNew() {
        app.clock.set("2027-01-15T10:00:07.250Z");
        id = UUID.randomUUID().toString();
        moveToAnotherAddress();
    }

    @Test
    void orderingAllows120InAWindowThatOpensWithTheFirstRequest() {
        String token = "conn." + id;
        assertThat(get("/ordering/orders", token).budget()).isEqualTo("200 120/119/60");
        app.clock.advance(45 * SECOND);
        assertThat(json(get("/ordering/me", token)).at("/rate_limit").toString())
                .contains("\"limit\":120", "\"remaining\":118");
        assertThat(tally(200, i -> get("/ordering/orders", token))).isEqualTo(Map.of(200, 118L, 429, 82L));

        moveToAnotherAddress();
        Http.Answer refusal = get("/ordering/me", token);
        assertThat(refusal.budget() + " " + refusal.header("Retry-After")).isEqualTo("429 120/0/15 15");
        assertThat(json(refusal).at("/error/code").asString()).isEqualTo("rate_limited");
        assertThat(get("/ordering/orders", token + "-other").budget()).isEqualTo("200 120/119/60");
        app.clock.advance(40 * SECOND);
        assertThat(get("/ordering/no-such-route", token).budget()).isEqualTo("404 120/119/60");
    }

    @Test
    void orderingCountsUnknownTokensByAddressAndNeverStaleOnes() {
        assertThat(tally(40, i -> get("/ordering/orders", (i % 2 == 0 ? "expired." : "revoked.") + id)))
                .containsOnlyKeys(401);
        app.clock.advance(50 * SECOND);

        assertThat(tally(200, i -> get("/ordering/orders", i % 2 == 0 ? "" : "guess" + i)))
                .isEqualTo(Map.of(401, 30L, 429, 170L));

        Http.Answer refusal = get("/ordering/orders", "not a token");
        assertThat(refusal.header("Retry-After") + " "
                        + json(refusal).at("/error/code").asString())
                .isEqualTo("60 rate_limited");
        assertThat(Stream.of("expired.", "revoked.", "conn.")
                        .map(type -> get("/ordering/orders", type + id).status()))
                .containsExactly(401, 401, 200);
        app.clock.advance(60 * SECOND);
        assertThat(get("/ordering/orders", "").status()).isEqualTo(401);
    }

    @Test
    void theTokenEndpointHasALimitOfItsOwn() {
        Function<String, Http.Answer> refresh = type -> app.http()
                .form("/ordering/oauth/token", "grant_type=refresh_token&refresh_token=" + type + id, address);
        assertThat(json(refresh.apply("revoked.")).get("error").asString()).isEqualTo("invalid_grant");
        assertThat(tally(25, i -> refresh.apply("expired."))).isEqualTo(Map.of(200, 19L, 429, 6L));

        Http.Answer refusal = refresh.apply("expired.");

        assertThat(refusal.header("Retry-After") + " "
                        + json(refusal).get("error").asString())
                .isEqualTo("60 temporarily_unavailable");
        assertThat(tally(30, i -> get("/ordering/orders", ""))).containsOnlyKeys(401);
        assertThat(get("/ordering/orders", "conn." + id).budget()).isEqualTo("200 120/119/60");
    }

    @Test
    void theRatesMinuteSlidesAndWhatItRefusesIsNotCounted() {
        String token = "free." + id;
        long oldestLeaves = Instant.parse("2027-01-15T10:01:08Z").getEpochSecond();
        tally(40, i -> get("/rates/latest", token));
        app.clock.advance(30 * SECOND);
        assertThat(minute(get("/rates/latest", token))).isEqualTo("200 100/59/" + oldestLeaves);
        assertThat(tally(70, i -> get("/rates/latest", token))).isEqualTo(Map.of(200, 59L, 429, 11L));

        Http.Answer refusal = get("/rates/latest", token);
        assertThat(refusal.header("Retry-After") + " "
                        + json(refusal).get("title").asString())
                .isEqualTo("30 Rate Limit Exceeded");
        app.clock.advance(30 * SECOND);
        assertThat(tally(50, i -> get("/rates/latest", token))).isEqualTo(Map.of(200, 40L, 429, 10L));
        assertThat(get("/rates/quota", token).body())
                .isEqualTo(
                        "{\"plan\":\"free\",\"limit\":2000,\"used\":140,\"remaining\":1860,\"resets_at\":\"2027-02-01T00:00:00Z\"}");
        assertThat(minute(get("/rates/latest", "pro." + id))).startsWith("200 1000/899/");
    }

    @Test
    void theRatesQuotaRestartsOnTheFirstAndTheHeadersStayWithTheMinute() {
        String token = "free." + id;
        spend("rates", "monthly", Caller.of("account", id), 1999);
        assertThat(minute(get("/rates/latest", token))).startsWith("200 100/99/");
        app.clock.set("2027-01-31T23:59:00Z");

        Http.Answer refusal = send("GET", "/rates/latest", token, "Accept-Language: de");

        assertThat(refusal.header("Retry-After") + " " + refusal.header("Content-Type"))
                .isEqualTo("60 application/problem+json");
        assertThat(refusal.body())
                .isEqualTo("{\"type\":\"https://rateflowapi.com/errors/quota-exceeded\",\"title\":\"Quota Exceeded\","
                        + "\"status\":429,\"detail\":\"You have exceeded your monthly API quota.\"}");
        assertThat(minute(get("/rates/quota", token))).startsWith("200 100/100/");
        assertThat(json(get("/rates/quota", token)).get("remaining").asInt()).isZero();
        app.clock.advance(60 * SECOND);
        assertThat(get("/rates/latest", token).status()).isEqualTo(200);
        assertThat(json(get("/rates/quota", token)).get("used").asInt()).isOne();
    }

    @ParameterizedTest
    @CsvSource({"2027-01-31T23:58:00Z, 120, Quota Exceeded", "2027-01-31T23:59:40Z, 60, Rate Limit Exceeded"})
    void whereBothRatesLimitsRefuseTheLongerWaitSpeaks(String time, String wait, String title) {
        app.clock.set(time);
        spend("rates", "monthly", Caller.of("account", id), 2000);
        spend("rates", "minute", Caller.of("account", id), 100);

        Http.Answer refusal = get("/rates/latest", "free." + id);

        assertThat(refusal.header("Retry-After") + " "
                        + json(refusal).get("title").asString())
                .isEqualTo(wait + " " + title);
        assertThat(minute(refusal))
                .isEqualTo("429 100/0/" + Instant.parse(time).plusSeconds(60).getEpochSecond());
    }

    @ParameterizedTest
    @CsvSource({
        "free.,             100,   2000,    403, 403",
        "pro.,              1000,  50000,   200, 403",
        "business.,         10000, 300000,  200, 200",
        "enterprise.,       10000, 300000,  200, 200",
        "enterprise.globex, 25000, 1000000, 200, 200"
    })
    void ratesNumbersFollowThePlan(String prefix, int minute, int month, int recent, int old) {
        String token = prefix.endsWith(".") ? prefix + id : prefix;
        LocalDate today = LocalDate.now(ZoneOffset.UTC);

        assertThat(minute(get("/rates/history/" + today.minusDays(30), token)))
                .startsWith(recent + " " + minute + "/" + (minute - 1));
        assertThat(minute(get("/rates/history/" + today.minusDays(800), token)))
                .startsWith(old + " " + minute + "/" + (minute - 2));
        assertThat(json(get("/rates/quota", token)).get("limit").asInt()).isEqualTo(month);
    }

    @Test
    void everyRatesResponseHasARequestId() {
        List<Http.Answer> answers = List.of(
                get("/rates/latest", "free." + id),
                get("/rates/latest", ""),
                get("/rates/quota", "free." + id),
                get("/rates/nothing", "free." + id),
                get("/rates/dashboard", ""),
                get("/rates/history/never", "pro." + id));

        assertThat(answers).extracting(Http.Answer::status).containsExactly(200, 401, 200, 404, 200, 400);
        assertThat(answers)
                .extracting(answer -> answer.header("X-Request-ID"))
                .doesNotContainNull()
                .doesNotHaveDuplicates();
    }

    @Test
    void aRestaurantsKeysShareSeparateReadAndWriteBudgets() {
        tally(17, i -> send(List.of("GET", "HEAD", "OPTIONS").get(i % 3), RESERVATIONS, "key." + id + ".k" + i));
        send("OPTIONS", RESERVATIONS, "", "Origin: https://shop.example", "Access-Control-Request-Method: GET");
        assertThat(get(RESERVATIONS, key()).budget()).isEqualTo("200 60/42/9/read");

        assertThat(Stream.of("PATCH", "DELETE", "PUT")
                        .map(method -> send(method, RESERVATIONS + "/1", key()).budget()))
                .containsExactly("200 20/19/1/write", "204 20/18/2/write", "405 20/17/3/write");
        assertThat(tally(17, i -> send("POST", RESERVATIONS, key()))).containsOnlyKeys(201);
        Http.Answer refusal = send("POST", RESERVATIONS, key());
        assertThat(refusal.budget() + " " + refusal.header("Retry-After")).isEqualTo("429 20/0/1/write 1");
        assertThat(refusal.body())
                .isEqualTo(
                        "{\"error\":{\"type\":\"rate_limit_error\",\"code\":\"rate_limited\","
                                + "\"message\":\"Too many requests. Retry after 1 second.\",\"doc_url\":\"https://docs.useservice.app/api/errors#rate_limited\"}}");

        app.clock.advance(2 * SECOND);
        assertThat(tally(5, i -> send("POST", RESERVATIONS, key()))).isEqualTo(Map.of(201, 2L, 429, 3L));
        assertThat(get(RESERVATIONS, key()).budget()).isEqualTo("200 60/45/8/read");
    }

    @ParameterizedTest
    @CsvSource({"GET, read, 25000, 200 60", "POST, write, 2000, 201 20"})
    void eachBookingBudgetHasItsDailyCap(String method, String budget, int cap, String admitted) {
        app.clock.set("2027-01-15T23:59:58Z");
        spend("booking", budget + "-daily", Caller.of("restaurant", id), cap - 2);
        assertThat(send(method, RESERVATIONS, key()).budget()).isEqualTo(admitted + "/1/1/" + budget);
        send(method, RESERVATIONS, key());

        Http.Answer refusal = send(method, RESERVATIONS, key());

        assertThat(refusal.budget() + " " + refusal.header("Retry-After"))
                .isEqualTo("429" + admitted.substring(3) + "/0/2/" + budget + " 2");
        assertThat(refusal.body()).contains("Retry after 2 seconds.");
        assertThat(send(method.equals("GET") ? "POST" : "GET", RESERVATIONS, key())
                        .status())
                .isLessThan(300);
        app.clock.advance(2 * SECOND);
        assertThat(send(method, RESERVATIONS, key()).status()).isLessThan(300);
    }

    @Test
    void theBookingAddressLimitShowsOnlyWhenItAloneRefuses() {
        tally(20, i -> send("POST", RESERVATIONS, key()));
        assertThat(tally(185, i -> get(RESERVATIONS, "key." + id + i + ".k"))).containsEntry(200, 180L);

        assertThat(get(RESERVATIONS, key()).budget()).isEqualTo("429 200/0/1/ip");
        assertThat(send("POST", RESERVATIONS, key()).budget()).isEqualTo("429 20/0/1/write");
        moveToAnotherAddress();
        assertThat(get(RESERVATIONS, key()).budget()).isEqualTo("200 60/59/1/read");
    }

    @ParameterizedTest
    @CsvSource({
        "Authorization: Bearer user.%s.t%d, 300, 6, 10",
        "X-Public-Key: pk.%s, 600, 2, 10",
        "X-Nothing: 1, 5, 720, 1"
    })
    void aProgramsBucketRefillsContinuouslyByKindOfCaller(String credential, long burst, long seconds, long refilled) {
        IntFunction<Http.Answer> call = i -> send(
                "GET",
                i % 2 == 0 ? "/programs/offers" : "/programs/search",
                "",
                credential.formatted(id, i % 3),
                "Origin: https://shop.example");
        assertThat(tally((int) burst + 5, call)).isEqualTo(Map.of(200, burst, 429, 5L));

        Http.Answer refusal = call.apply(1);

        assertThat(refusal.header("Retry-After")).isNull();
        assertThat(refusal.header("Access-Control-Allow-Origin")).isEqualTo("*");
        assertThat(send("GET", "/programs/offers", "user.other" + id + ".t", "X-Public-Key: pk." + id)
                        .status())
                .isEqualTo(200);
        app.clock.advance(seconds * SECOND);
        assertThat(tally(20, call)).containsEntry(200, refilled);
    }

    @Test
    void programsRejectsCredentialsThatItDoesNotKnow() {
        assertThat(get("/programs/offers", "conn." + id).status()).isEqualTo(401);
        assertThat(send("GET", "/programs/offers", "", "X-Public-Key: secret").status())
                .isEqualTo(401);
    }

    private void moveToAnotherAddress() {
        address = "X-Forwarded-For: 203.0.113." + addresses.incrementAndGet();
    }

    private String key() {
        return "key." + id + ".web";
    }

    private void spend(String policyName, String limit, Caller caller, long cost) {
        Policy policy = app.bean(Policies.class).get(policyName);
        assertThat(app.bean(RateLimiter.class)
                        .tryAcquire(List.of(Claim.of(policy, policy.limit(limit), caller, cost)))
                        .admitted())
                .isTrue();
    }

    private Http.Answer get(String path, String token) {
        return send("GET", path, token);
    }

    private Http.Answer send(String method, String path, String token, String... more) {
        List<String> headers = new ArrayList<>(List.of(more));
        headers.add(address);
        if (!token.isEmpty()) {
            headers.add("Authorization: Bearer " + token);
        }
        return app.http().send(method, path, "", headers.toArray(String[]::new));
    }

    private static Map<Integer, Long> tally(int count, IntFunction<Http.Answer> request) {
        return Race.run(16, count, request).stream().collect(groupingBy(Http.Answer::status, counting()));
    }

    private static String minute(Http.Answer answer) {
        return answer.status() + " "
                + Stream.of("Limit", "Remaining", "Reset")
                        .map(name -> answer.header("X-RateLimit-" + name))
                        .collect(joining("/"));
    }

    private static JsonNode json(Http.Answer answer) {
        return JsonMapper.shared().readTree(answer.body());
    }
}
