package example;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.OverageStarted;
import dev.ratelimit.fixtures.Http;
import dev.ratelimit.fixtures.Race;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.context.PayloadApplicationEvent;
import org.springframework.context.event.ApplicationEventMulticaster;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** What the assistant API promises its users, over HTTP. Each test has an organisation of its own. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class Assistant {

    private static final String ONE_TOKEN = "\"max_tokens\": 1";

    private final List<EventStream> streams = new CopyOnWriteArrayList<>();
    private final List<OverageStarted> overages = new CopyOnWriteArrayList<>();
    private Instances app;
    private int firstPort;
    private String plan;
    private String organisation;
    private String key;

    abstract Instances start();

    @BeforeAll
    void startInstances() {
        app = start();
        firstPort = app.http().port();
        app.bean(ApplicationEventMulticaster.class).addApplicationListener(event -> {
            if (event instanceof PayloadApplicationEvent<?> it && it.getPayload() instanceof OverageStarted overage) {
                overages.add(overage);
            }
        });
    }

    @AfterAll
    void stopInstances() {
        app.close();
    }

    @BeforeEach
    void becomeSomeoneNew() {
        app.clock.set("2027-01-15T10:00:07.250Z");
        plan = "starter";
        organisation = UUID.randomUUID().toString();
        key = "web";
    }

    @AfterEach
    void hangUp() {
        streams.forEach(EventStream::close);
        streams.clear();
    }

    @ParameterizedTest
    @CsvSource({"starter, 60, 10000, 1000000, 3", "scale, 600, 200000, 50000000, 20"})
    void eachPlanHasItsNumbers(String name, long requests, long tokens, long monthly, int atOnce) {
        plan = name;
        assertThat(Stream.of("requests", "tokens", "monthly").map(limit -> figure(limit, "limit")))
                .containsExactly(requests, tokens, monthly);

        assertThat(Race.run(8, atOnce + 4, i -> longStream(400).status))
                .filteredOn(status -> status == 200)
                .hasSize(atOnce);
    }

    @Test
    void requestsAreABucketForEachOrganisationAndModel() {
        for (int i = 0; i < 60; i++) {
            key = "key" + i % 2;
            assertThat(chat("small", ONE_TOKEN).status()).isEqualTo(200);
        }
        assertThat(refusal(chat("small", ONE_TOKEN))).isEqualTo("requests 1");
        assertThat(chat("large", ONE_TOKEN).header("x-ratelimit-remaining-requests"))
                .isEqualTo("59");

        app.clock.advance(1_000);
        assertThat(chat("small", ONE_TOKEN).status()).isEqualTo(200);
        assertThat(refusal(chat("small", ONE_TOKEN))).isEqualTo("requests 1");
        organisation += "x";
        assertThat(chat("small", ONE_TOKEN).header("x-ratelimit-remaining-requests"))
                .isEqualTo("59");
    }

    @Test
    void tokensAreABucketForEachModelAndTheMonthIsForAllModels() {
        String all = "\"max_tokens\": 10000, \"prompt\": \"9998 words\"";
        assertThat(chat("small", all).status()).isEqualTo(200);
        assertThat(refusal(chat("small", "\"max_tokens\": 1000"))).isEqualTo("tokens 6");
        assertThat(chat("large", all).status()).isEqualTo(200);
        awaitUsed("monthly", 20_000);

        app.clock.advance(6_000);
        assertThat(chat("small", "\"max_tokens\": 1000").status()).isEqualTo(200);
    }

    @Test
    void parallelRequestsCannotOverrunTheBudget() {
        plan = "scale";

        assertThat(Race.run(12, 12, i -> longStream(45_000).status))
                .containsOnly(200, 429)
                .filteredOn(status -> status == 200)
                .hasSize(4);
        assertThat(Stream.of("tokens", "monthly", "at-once").map(limit -> figure(limit, "used")))
                .containsExactly(180_000L, 180_000L, 4L);
    }

    @Test
    void theTrueCountReplacesTheReservation() {
        Http.Answer whole = chat("small", "\"max_tokens\": 5000, \"prompt\": \"Say hello\"");
        assertThat(whole.header("x-ratelimit-remaining-tokens")).isEqualTo("5000");
        assertThat(json(whole).at("/usage/total_tokens").asInt()).isEqualTo(102);
        assertThat(json(whole).get("text").asString().split(" ")).hasSize(100);
        awaitUsed("tokens", 102);

        Http.Answer streamed = chat("small", "\"prompt\": \"Write 5 words\", \"stream\": true");
        assertThat(streamed.header("Content-Type")).startsWith("text/event-stream");
        assertThat(streamed.header("x-ratelimit-remaining-tokens")).isEqualTo("8898");
        assertThat(streamed.body()).contains("{\"text\":\" bucket\"}", "\"total_tokens\":8");
        awaitUsed("tokens", 110);
        awaitUsed("monthly", 110);
    }

    @Test
    void aClientThatHangsUpPaysForWhatWasWrittenAndFreesItsSlot() {
        EventStream stream = longStream(9_000);
        assertThat(stream.read(10)).isEqualTo(10);
        assertThat(figure("tokens", "used")).isEqualTo(9_000);

        stream.close();

        awaitUsed("at-once", 0);
        await().untilAsserted(() ->
                assertThat(figure("tokens", "used")).isBetween(13L, 1_000L).isEqualTo(figure("monthly", "used")));
    }

    @Test
    void anAnswerThatUsedMoreThanItReservedLeavesADebt() {
        chat("small", "\"max_tokens\": 100, \"extra_tokens\": 59900");
        awaitUsed("tokens", 60_000);

        Http.Answer refusal = chat("small", "\"max_tokens\": 500");
        assertThat(refusal(refusal)).isEqualTo("tokens 303");
        assertThat(budget(refusal, "tokens")).isEqualTo("10000 0 6m0s");
        app.clock.advance(302_000);
        assertThat(refusal(chat("small", "\"max_tokens\": 500"))).isEqualTo("tokens 1");
        app.clock.advance(1_000);
        assertThat(chat("small", "\"max_tokens\": 500").status()).isEqualTo(200);
    }

    @Test
    void aRefusalForLackOfASlotSpendsNothing() {
        for (int i = 0; i < 3; i++) {
            longStream(2_000);
        }

        assertThat(refusal(chat("small", ONE_TOKEN))).isEqualTo("at-once 1");
        assertThat(refusal(chat("large", ONE_TOKEN))).isEqualTo("at-once 1");
        assertThat(Stream.of("requests", "key", "tokens", "monthly").map(limit -> figure(limit, "used")))
                .containsExactly(3L, 3L, 6_000L, 6_000L);

        streams.get(0).close();
        awaitUsed("at-once", 2);
        assertThat(chat("small", ONE_TOKEN).status()).isEqualTo(200);
    }

    @Test
    void anAnswerThatFailsFreesItsSlotAndCostsWhatWasDelivered() {
        assertThat(chat("broken", "\"max_tokens\": 500").status()).isEqualTo(500);
        assertThat(chat("small", "\"extra_tokens\": -1").body()).contains("'extra_tokens' must be from 0");
        assertThat(chat("", ONE_TOKEN).body()).contains("'model' is required.");
        awaitUsed("at-once", 0);
        awaitUsed("monthly", 0);

        try (EventStream stream = new EventStream(app.http().port(), token(), body("broken", "\"stream\": true"))) {
            assertThat(stream.read(10)).isEqualTo(10);
            awaitUsed("at-once", 0);
            awaitUsed("monthly", 10);
        }
    }

    @Test
    void aKeyMayMake40RequestsAMinuteOnStarterOnly() {
        for (int i = 0; i < 40; i++) {
            assertThat(chat(i % 2 == 0 ? "small" : "large", ONE_TOKEN).status()).isEqualTo(200);
        }
        assertThat(refusal(chat("small", ONE_TOKEN))).isEqualTo("key 60");
        assertThat(figure("requests", "used")).isEqualTo(20);

        plan = "scale";
        assertThat(chat("small", ONE_TOKEN).status()).isEqualTo(200);
        plan = "starter";
        key = "phone";
        assertThat(chat("small", ONE_TOKEN).status()).isEqualTo(200);
        key = "web";
        organisation += "x";
        assertThat(chat("small", ONE_TOKEN).status()).isEqualTo(200);
    }

    @ParameterizedTest
    @CsvSource({
        "'',  2027-02-01T00:00:00Z, 2027-03-01T00:00:00Z",
        "-15, 2027-02-15T00:00:00Z, 2027-03-15T00:00:00Z",
        "-16, 2027-01-16T00:00:00Z, 2027-02-16T00:00:00Z",
        "-31, 2027-01-31T00:00:00Z, 2027-02-28T00:00:00Z"
    })
    void theMonthRenewsOnTheBillingDay(String day, String renewal, String next) {
        organisation += day;
        chat("large", ONE_TOKEN + ", \"extra_tokens\": 999999");
        awaitUsed("monthly", 1_000_000);
        assertThat(usage().at("/limits/monthly/resets_at").asString()).isEqualTo(renewal);

        app.clock.set(renewal);
        app.clock.advance(-2_000);
        assertThat(refusal(chat("small", ONE_TOKEN))).isEqualTo("monthly 2");
        app.clock.advance(2_000);
        assertThat(chat("small", ONE_TOKEN).status()).isEqualTo(200);
        assertThat(usage().at("/limits/monthly/resets_at").asString()).isEqualTo(next);
    }

    @Test
    void overageShowsInTheUsageAndRaisesOneEvent() {
        plan = "scale";
        chat("large", ONE_TOKEN + ", \"extra_tokens\": 49999949");
        awaitUsed("monthly", 49_999_950);
        assertThat(figure("monthly", "overage")).isZero();

        // The listener is on the first instance.
        for (int i = 0; i < 2; i++) {
            assertThat(chat(new Http(firstPort), "small", "\"max_tokens\": 500").status())
                    .isEqualTo(200);
            awaitUsed("monthly", 50_000_050 + i * 100);
        }

        assertThat(figure("monthly", "overage")).isEqualTo(150);
        await().during(Duration.ofMillis(200))
                .untilAsserted(() -> assertThat(overages)
                        .filteredOn(event -> event.usage().caller().id().equals(organisation))
                        .extracting(event -> event.usage().overage().orElseThrow())
                        .containsExactly(50L));
    }

    @Test
    void everyResponseStatesBothBudgets() {
        Http.Answer first = chat("small", "\"max_tokens\": 500, \"prompt\": \"498 words\"");
        assertThat(budget(first, "requests") + ", " + budget(first, "tokens")).isEqualTo("60 59 1s, 10000 9500 3s");
        assertThat(first.budget()).isEqualTo("200 -/-/-");

        assertThat(Stream.of(
                                chat("small", "\"max_tokens\": 9900"),
                                chat("small", "\"max_tokens\": 10001"),
                                app.http().get("/assistant/usage?model=small", authorization()),
                                chat("small", "\"max_tokens\": 500, \"extra_tokens\": -1"))
                        .map(it -> it.status() + ": " + budget(it, "requests") + ", " + budget(it, "tokens")))
                .containsExactly(
                        "429: 60 59 1s, 10000 9500 3s",
                        "429: 60 59 1s, 10000 9500 3s",
                        "200: 60 59 1s, 10000 9500 3s",
                        "400: 60 58 2s, 10000 9000 6s");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            en-GB           | Your organisation may use 10,000 tokens a minute of this model. Try again in 6 s.
            de-DE, en;q=0.5 | Ihre Organisation darf 10.000 Tokens pro Minute für dieses Modell verbrauchen. Versuchen Sie es in 6 s erneut.
            ja              | Your organisation may use 10,000 tokens a minute of this model. Try again in 6 s.
            """)
    void theApplicationWritesTheRefusalInTheRequestsLanguage(String language, String message) {
        chat("small", ONE_TOKEN + ", \"extra_tokens\": 9999");
        awaitUsed("tokens", 10_000);

        Http.Answer refusal =
                chat("small", "\"stream\": true", "Accept-Language: " + language, "Accept: text/event-stream");

        assertThat(refusal(refusal)).isEqualTo("tokens 6");
        assertThat(json(refusal).at("/error/message").asString()).isEqualTo(message);
    }

    @Test
    void aRequestThatCanNeverFitIsToldSo() {
        Http.Answer refusal = chat("small", "\"max_tokens\": 10001", "Accept-Language: fr");

        assertThat(refusal(refusal)).isEqualTo("tokens null");
        assertThat(refusal.body()).contains("Réduisez max_tokens.");
        assertThat(chat("small", "\"max_tokens\": -5").status()).isEqualTo(400);
        assertThat(figure("requests", "used")).isZero();
    }

    private Http.Answer chat(String model, String fields, String... headers) {
        return chat(app.http(), model, fields, headers);
    }

    private Http.Answer chat(Http instance, String model, String fields, String... headers) {
        return instance.send(
                "POST",
                "/assistant/chat",
                body(model, fields),
                Stream.concat(Stream.of(authorization(), "Content-Type: application/json"), Stream.of(headers))
                        .toArray(String[]::new));
    }

    private EventStream longStream(long maxTokens) {
        String fields = "\"max_tokens\": " + maxTokens + ", \"prompt\": \"Write 9000 words\", \"stream\": true";
        EventStream stream = new EventStream(app.http().port(), token(), body("small", fields));
        streams.add(stream);
        return stream;
    }

    private JsonNode usage() {
        return json(app.http().get("/assistant/usage?model=small", authorization()));
    }

    private long figure(String limit, String name) {
        return usage().get("limits").get(limit).get(name).longValue();
    }

    private void awaitUsed(String limit, long used) {
        await().pollDelay(Duration.ZERO)
                .untilAsserted(() -> assertThat(figure(limit, "used")).as(limit).isEqualTo(used));
    }

    private String token() {
        return String.join(".", "sk", plan, organisation, key);
    }

    private String authorization() {
        return "Authorization: Bearer " + token();
    }

    private static String body(String model, String fields) {
        return "{\"model\": \"" + model + "\", " + fields + "}";
    }

    /** The limit that refused, and {@code Retry-After}. */
    private static String refusal(Http.Answer answer) {
        assertThat(answer.status()).as(answer.body()).isEqualTo(429);
        return json(answer).at("/error/limit").asString() + " " + answer.header("Retry-After");
    }

    private static String budget(Http.Answer answer, String unit) {
        return Stream.of("limit", "remaining", "reset")
                .map(name -> answer.header("x-ratelimit-" + name + "-" + unit))
                .collect(Collectors.joining(" "));
    }

    private static JsonNode json(Http.Answer answer) {
        return JsonMapper.shared().readTree(answer.body());
    }
}
