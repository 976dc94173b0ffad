package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.fixtures.Http;
import dev.ratelimit.fixtures.Race;
import java.io.IOException;
import java.net.Socket;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** Units, reservations and final costs, and slots. */
class FinalCostsTest extends ScriptedApi {

    private static final String JSON = "Content-Type: application/json";
    private static final String TOKENS = """
            units.tokens: { cost: "param:max", default-cost: 100, final-cost: "response-header:X-Used" }
            limits:
              tokens: { rate: 1000/min, unit: tokens }
              slots: { concurrent: 2 }
            """;

    @ParameterizedTest
    @ValueSource(strings = {"token-bucket", "leaky-bucket", "fixed-window", "sliding-window", "quota"})
    void aReportReplacesTheReservationUpOrDownAndDebtDelaysTheNextRequest(String algorithm) {
        policy("""
                units.tokens.cost: param:max
                limits.tokens: { rate: 1000/day, unit: tokens, algorithm: %s }
                """.formatted(algorithm));

        assertThat(summary(send("GET /v1/a?max=900&report=40"), "RateLimit-Remaining"))
                .isEqualTo("200 100");
        awaitTokens(40);
        send("GET /v1/a?max=500&report=0");
        awaitTokens(40);
        send("GET /v1/a?max=60");
        awaitTokens(100);
        send("GET /v1/a?max=1&report=1400");
        awaitTokens(1_500);

        Http.Answer refusal = send("GET /v1/a?max=10");
        assertThat(summary(refusal, "RateLimit-Remaining")).isEqualTo("429 0");
        app.clock.advance((Long.parseLong(refusal.header("Retry-After")) - 1) * 1_000);
        assertThat(send("GET /v1/a?max=10").status()).isEqualTo(429);
        app.clock.advance(1_000);
        assertThat(send("GET /v1/a?max=10").status()).isEqualTo(200);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"max": 250}               | 1   | 200 750
            {"most": 250}              | 1   | 200 750
            {"max": 1, "most": 250}    | 1   | 200 750
            {"max": 250, "most": 1}    | 1   | 200 750
            {"max": null, "most": 5}   | 1   | 200 995
            {}                         | 300 | 200 700
            {"max": 250, "most": "no"} | 1   | 400 1000
            """)
    void theHighestOfSeveralPlacesIsReserved(String body, String header, String expected) {
        policy("""
                units.tokens: { cost: "param:max or  param:most OR header:X-Max", default-cost: 100 }
                limits.tokens: { rate: 1000/min, unit: tokens }
                """);

        assertThat(summary(sendBody("POST /v1/a", body, JSON, "X-Max: " + header), "RateLimit-Remaining"))
                .isEqualTo(expected);
    }

    @Test
    void reportsComeFromAnyThreadAndAfterTheEndChargeOnlyTheirExcess() {
        policy(TOKENS);
        Call call = hold("GET /v1/a?max=500");
        Costs costs = call.held().costs();
        Race.run(8, 200, i -> {
            costs.add("Tokens", 1);
            return i;
        });
        awaitTokens(500);
        call.finish();
        awaitTokens(200);

        costs.report("tokens", 50);
        costs.report("tokens", 230);
        awaitTokens(230);
        costs.add("tokens", 5);
        awaitTokens(235);
        assertThatIllegalArgumentException().isThrownBy(() -> costs.add("tokens", -1));
    }

    @Test
    void aSettlementAfterItsWindowChargesOnlyTheExcessToTheNewOne() {
        policy("""
                units.tokens.cost: 300
                limits.tokens: { rate: 1000/min, unit: tokens, algorithm: fixed-window }
                """);
        Call less = hold("GET /v1/a");
        Call more = hold("GET /v1/a");
        app.clock.advance(60_000);
        send("GET /v1/a");

        less.held().costs().report("tokens", 10);
        less.finish();
        more.held().costs().report("tokens", 350);
        more.finish();

        awaitTokens(350);
    }

    @ParameterizedTest
    @CsvSource({
        "used=7, 7",
        "used=0, 0",
        "used=2500, 2500",
        "used=many, 100",
        "used=-3, 100",
        "used=7&status=502, 7",
        "report=9&throw, 9",
        "throw, 100"
    })
    void aResponseHeaderOrAFailureSettlesToo(String query, long used) {
        policy(TOKENS);

        send("GET /v1/a?" + query);

        awaitUsed("api", "slots", 0);
        awaitTokens(used);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"max": 250}             | 200 750
            {"max": "250"}           | 200 750
            {"max": 2.5e2}           | 200 750
            {"max": 1, "max": 250}   | 200 750
            {"max": null}            | 200 900
            {"other": {"max": 250}}  | 200 900
            {"max": 1e30}            | 429 1000
            {"max": 0}               | 400 1000
            {"max": -1}              | 400 1000
            {"max": 2.5}             | 400 1000
            {"max": "many"}          | 400 1000
            {"max": true}            | 400 1000
            {"max": [1, 250]}        | 200 750
            """)
    void aCostIsReadFromJsonAndOneThatIsUnreadableSpendsNothing(String body, String expected) {
        policy(TOKENS);

        Http.Answer answer = sendBody("POST /v1/a", body, JSON);

        assertThat(summary(answer, "RateLimit-Remaining")).isEqualTo(expected);
        if (answer.status() == 400) {
            assertThat(answer.body()).contains("'max' must be a whole number");
            awaitTokens(0);
        }
    }

    @Test
    void eachUnitHasItsOwnSourceAndThePolicysCostGovernsRequestsOnly() {
        policy("""
                cost: { read: 2, write: 3, DELETE: 10 }
                units:
                  rows: { cost: "query:rows" }
                  pixels: { cost: "header:X-Pixels", default-cost: 7 }
                  tokens: { cost: "param:options.max" }
                limits:
                  calls: 100/min
                  rows: { rate: 100/min, unit: rows }
                  pixels: { rate: 100/min, unit: pixels }
                  tokens: { rate: 100/min, unit: tokens }
                """);

        sendBody("POST /v1/a?rows=20", "{\"rows\": 90, \"options\": {\"max\": 30}}", JSON, "X-Pixels: 40");
        send("HEAD /v1/a");
        send("DELETE /v1/a");

        assertThat(Stream.of("calls", "rows", "pixels", "tokens").map(limit -> used("api", limit)))
                .containsExactly(15L, 22L, 54L, 32L);
    }

    @Test
    void theBuiltInUnitsMeasureTheHandlersTimeAndTheBodysBytes() {
        policy("""
                limits:
                  time: { rate: 90k/h, unit: milliseconds }
                  bytes: { rate: 100k/h, unit: response-bytes }
                """);
        send("GET /v1/a?letters=20000");
        awaitUsed("api", "bytes", 40_000);

        Call call = hold("GET /v1/a");
        app.clock.advance(1_234);
        call.finish();
        awaitUsed("api", "time", 1_234);
        awaitUsed("api", "bytes", 40_004);

        awaitUsed(
                "api", "bytes", 40_004 + send("GET /v1/stream?events=3").body().length());
        assertThat(send("GET /v1/a?letters=40000").status()).isEqualTo(200);
        await().until(() -> used("api", "bytes") > 100_000);
        assertThat(send("GET /v1/a").status()).isEqualTo(429);
    }

    @Test
    void aStreamThatIsAbandonedFreesItsSlotAndPaysForWhatWasSent() throws IOException {
        policy(TOKENS);
        Socket client = listen("/v1/stream?max=1000", 5);
        awaitUsed("api", "slots", 1);
        client.close();

        awaitUsed("api", "slots", 0);
        await().untilAsserted(() -> assertThat(used("api", "tokens")).isBetween(5L, 999L));
    }

    @Test
    void aStreamThatFailsAfterIts200IsNotRefundedAsA500() throws IOException {
        policy(TOKENS + "refund-on: 5xx");
        send("GET /v1/a?report=50&throw");
        awaitTokens(0);

        Socket client = listen("/v1/stream?events=5&fails=true", 5);
        awaitUsed("api", "slots", 0);
        client.close();

        awaitTokens(5);
    }

    @Test
    void slotsGoByPlanAndARefusalForOneSpendsNothing() {
        policy("""
                plans: [free, pro, staff]
                limits:
                  calls: 100/min
                  slots: { concurrent: 1, plans: { pro: 2, staff: unlimited } }
                """);
        Call first = hold("GET /v1/a");
        assertThat(summary(send("GET /v1/a"), "Retry-After")).isEqualTo("429 1");
        plan = "pro";
        hold("GET /v1/a");
        assertThat(send("GET /v1/a").status()).isEqualTo(429);
        awaitUsed("api", "calls", 2);

        first.held().answer().completeExceptionally(new IllegalStateException("as the test asked"));
        assertThat(first.response().join().status()).isEqualTo(500);
        awaitUsed("api", "slots", 1);
        hold("GET /v1/a");
        plan = "staff";
        assertThat(admitted(5, "GET /v1/a")).isEqualTo(5);
    }

    @Test
    void aRefusalByARateTakesNoSlot() {
        policy(TOKENS);

        assertThat(admitted(6, "GET /v1/a?max=1001")).isZero();

        assertThat(used("api", "slots")).isZero();
    }

    /** The requests take turns among several connections, so nothing but the settlement orders them. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "GET /v1/a",
                "GET /v1/a?letters=9000",
                "HEAD /v1/a",
                "GET /v1/a?status=204&letters=0",
                "GET /v1/soon",
                "GET /v1/stream?events=1"
            })
    void aClientThatWaitsForEachAnswerIsNeverRefusedItsOneSlot(String request) {
        policy("limits.slots.concurrent: 1");
        Race.run(4, 8, i -> send("GET /actuator/ratelimit"));

        assertThat(Stream.generate(() -> send(request).status()).limit(30)).allMatch(status -> status < 300);
    }

    @Test
    void slotsAreFreedAfterThePoliciesHaveChanged() {
        policy(TOKENS);
        Call call = hold("GET /v1/a");
        policy(TOKENS.replace("concurrent: 2", "concurrent: 1"));
        assertThat(send("GET /v1/a").status()).isEqualTo(429);

        call.held().costs().report("tokens", 3);
        call.finish();

        awaitUsed("api", "slots", 0);
        awaitTokens(3);
    }

    @Test
    void shadowLimitsCountTokensAndSlotsAndRefuseNothing() {
        policy(TOKENS + "shadow: true");
        assertThat(send("GET /v1/a?max=many").status()).isEqualTo(200);
        send("GET /v1/a?max=900&report=10");
        awaitTokens(10);
        awaitUsed("api", "slots", 0);
        List<Call> calls = List.of(hold("GET /v1/a"), hold("GET /v1/a"));

        assertThat(send("GET /v1/a?max=2000").budget()).isEqualTo("200 -/-/-");

        assertThat(handlers.events)
                .map(event -> ((ShadowRefusalEvent) event).usage().limit().name())
                .containsExactly("tokens", "slots");
        awaitUsed("api", "slots", 2);
        calls.forEach(Call::finish);
        awaitUsed("api", "slots", 0);
    }

    @Test
    void theMetricsTheEndpointAndTheApiDescriptionKnowUnitsAndSlots() {
        load("ratelimit.policies.watched:\n  paths: /v1/**\n" + TOKENS.indent(2));
        hold("GET /v1/a?max=30");
        hold("GET /v1/a?max=40");
        send("GET /v1/a");

        assertThat(Stream.of("slots&tag=outcome:refused", "slots&tag=outcome:admitted", "tokens&tag=outcome:admitted")
                        .map(tags -> json(send("GET /actuator/metrics/ratelimit.decisions?tag=policy:watched&tag=limit:"
                                        + tags))
                                .at("/measurements/0/value")
                                .asInt()))
                .containsExactly(1, 2, 2);
        JsonNode limits =
                json(send("GET /actuator/ratelimit/watched/account/" + account)).get("limits");
        assertThat(limits.get("slots")).hasToString("{\"size\":2,\"known\":true,\"used\":2,\"remaining\":0}");
        assertThat(limits.at("/tokens/used").asInt()).isEqualTo(70);
        assertThat(json(send("GET /actuator/ratelimit"))
                        .at("/policies/watched/limits/tokens/unit")
                        .asString())
                .isEqualTo("tokens");
        JsonNode operation =
                json(send("GET /v3/api-docs")).get("paths").get("/v1/stream").get("get");
        assertThat(operation.get("description").asString())
                .contains("Tokens: 1000 per minute, for each caller", "2 at once, for each caller");
        assertThat(operation.get("parameters").findValuesAsString("name")).containsExactly("events", "fails");
    }

    private void awaitTokens(long used) {
        awaitUsed("api", "tokens", used);
    }
}
