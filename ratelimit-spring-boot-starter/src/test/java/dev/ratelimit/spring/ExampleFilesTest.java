package dev.ratelimit.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.contentOf;

import dev.ratelimit.Caller;
import dev.ratelimit.fixtures.Http;
import java.io.File;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each rule of each file in {@code docs/examples}. */
class ExampleFilesTest extends ScriptedApi {

    private static final String NORTH = "X-Tenant-Id: north";
    private static final String PROBLEM = "X-Rate-Limit-Problem";
    private static final String REASON = "X-Rate-Limited-Reason";

    @Test
    void codeHostAllows60AnHourForAnAddressAnd5000ForAUser() {
        example("code-host");
        spend("code-host", "hourly", caller(), 4_998);
        assertThat(admitted(4, "GET /v1/a")).isEqualTo(2);

        account = null;
        assertThat(admitted(62, "GET /v1/a")).isEqualTo(60);
        assertThat(summary(send("GET /rate_limit"), "x-ratelimit-remaining")).isEqualTo("200 0");
        app.clock.advance(3_600_000);
        assertThat(admitted(3, "GET /rate_limit")).isEqualTo(3);
        assertThat(summary(send("GET /v1/a"), "x-ratelimit-remaining")).isEqualTo("200 59");
    }

    @Test
    void codeHostHasFiveHeadersAndRefusesWith403() {
        example("code-host");
        String[] headers = Stream.of("limit", "remaining", "used", "reset", "resource")
                .map("x-ratelimit-"::concat)
                .toArray(String[]::new);
        long reset = Instant.parse("2027-01-15T11:00:08Z").getEpochSecond();
        assertThat(summary(send("POST /v1/a"), headers)).isEqualTo("200 5000 4999 1 " + reset + " core");

        spend("code-host", "hourly", caller(), 4_999);
        app.clock.advance(600_000);
        Http.Answer refusal = send("GET /v1/a");
        assertThat(summary(refusal, headers)).isEqualTo("403 5000 0 5000 " + reset + " core");
        assertThat(refusal.body()).isEqualTo("{\"message\": \"Too many requests. Retry after 3000 seconds.\"}");
    }

    @Test
    void codeHostGives900PointsAMinuteToEachRoute() {
        example("code-host");
        spend("code-host", "points", caller(Caller.of("route", "POST /v1/{a}")), 886);
        spend("code-host", "points", caller(Caller.of("route", "GET /v1/{a}")), 886);

        assertThat(admitted(4, "POST /v1/a")).isEqualTo(2);
        assertThat(admitted(16, "GET /v1/b")).isEqualTo(14);
        assertThat(summary(send("GET /v1/c"), "Retry-After", "x-ratelimit-used"))
                .isEqualTo("403 60 16");
        assertThat(send("GET /v1/r1/a").status()).isEqualTo(200);
    }

    @Test
    void codeHostAllows90SecondsOfHandlerTimeInAny60() {
        example("code-host");
        List<Call> two = List.of(hold("GET /v1/a"), hold("GET /v1/a"));
        app.clock.advance(25_000);
        two.forEach(Call::finish);
        awaitUsed("code-host", "time", 50_000);
        two = List.of(hold("GET /v1/a"), hold("GET /v1/a"));
        app.clock.advance(20_000);
        two.forEach(Call::finish);
        awaitUsed("code-host", "time", 90_000);

        Http.Answer refusal = send("GET /v1/a");
        assertThat(refusal.status()).isEqualTo(403);
        app.clock.advance(Long.parseLong(refusal.header("Retry-After")) * 1_000);
        assertThat(send("GET /v1/a").status()).isEqualTo(200);
    }

    @Test
    void codeHostAllows100AtOnce() {
        example("code-host");
        List<Call> calls = Stream.generate(() -> hold("GET /v1/a")).limit(100).toList();

        assertThat(summary(send("GET /v1/b"), "Retry-After", "x-ratelimit-used"))
                .isEqualTo("403 1 100");
        calls.get(0).finish();
        awaitUsed("code-host", "at-once", 99);
        assertThat(send("GET /v1/b").status()).isEqualTo(200);
    }

    @Test
    void ledgerAllowsFiveAtOnceForEachAppAndTenant() {
        example("ledger");
        for (int i = 0; i < 5; i++) {
            hold("GET /v1/a", NORTH);
        }

        assertThat(ledger(send("GET /v1/a", NORTH))).isEqualTo("429 55 4995 9995 concurrent 1");
        assertThat(ledger(send("GET /v1/a", "X-Tenant-Id: south"))).isEqualTo("200 59 4999 9994 - -");
        account += "2";
        assertThat(ledger(send("GET /v1/a", NORTH))).isEqualTo("200 59 4999 9999 - -");
        assertThat(send("GET /v1/a").body()).contains("X-Tenant-Id");
    }

    @Test
    void ledgerAllows60InAnyMinute() {
        example("ledger");
        send("GET /v1/a", NORTH);
        app.clock.advance(45_000);
        spend("ledger", "minute", caller(Caller.of("header", "north")), 59);

        assertThat(ledger(send("GET /v1/a", NORTH))).isEqualTo("429 0 4999 9999 minute 15");
        app.clock.advance(15_000);
        assertThat(admitted(3, "GET /v1/a", NORTH)).isEqualTo(1);
    }

    @Test
    void ledgerAllows5000InAny24Hours() {
        example("ledger");
        spend("ledger", "day", caller(Caller.of("header", "north")), 4_999);
        app.clock.advance(Duration.ofHours(23).toMillis());

        assertThat(ledger(send("GET /v1/a", NORTH))).isEqualTo("200 59 0 9999 - -");
        assertThat(ledger(send("GET /v1/a", NORTH))).isEqualTo("429 59 0 9999 day 3600");
        app.clock.advance(Duration.ofHours(1).toMillis());
        assertThat(ledger(send("GET /v1/a", NORTH))).isEqualTo("200 59 4998 9999 - -");
    }

    @Test
    void ledgerAllowsAnApp10000AMinuteOverAllTenants() {
        example("ledger");
        spend("ledger", "app-minute", caller(), 9_999);

        assertThat(ledger(send("GET /v1/a", NORTH))).isEqualTo("200 59 4999 0 - -");
        assertThat(ledger(send("GET /v1/a", "X-Tenant-Id: south"))).isEqualTo("429 60 5000 0 app-minute 60");
    }

    @Test
    void paymentsAllows100ASecondLive25InTheSandboxAnd25ForARoute() {
        example("payments");
        assertThat(admitted(27, "GET /v1/a")).isEqualTo(25);
        assertThat(summary(send("GET /v1/b"), REASON)).isEqualTo("429 endpoint-rate");
        assertThat(Stream.of("r1", "r2", "r3").map(route -> admitted(25, "GET /v1/" + route + "/a")))
                .containsOnly(25L);
        assertThat(summary(send("POST /v1/a"), REASON, "Retry-After")).isEqualTo("429 global-rate 1");

        app.clock.advance(1_000);
        plan = "sandbox";
        assertThat(admitted(20, "GET /v1/a") + admitted(20, "POST /v1/a")).isEqualTo(25);
    }

    @Test
    void paymentsAllows1000UpdatesAnHourForEachPayment() {
        example("payments");
        spend("payment", "resource-specific", caller(Caller.of("path", "pi_1")), 998);

        assertThat(Stream.of(
                                "POST /v1/payments/pi_1",
                                "POST /v1/payments/pi_1/capture",
                                "POST /v1/payments/pi%5F1",
                                "GET /v1/payments/pi_1",
                                "POST /v1/payments/pi_2")
                        .map(request -> summary(send(request), REASON, "Retry-After")))
                .containsExactly("200 - -", "200 - -", "429 resource-specific 3600", "200 - -", "200 - -");
    }

    @Test
    void paymentsAllows30AtOnceAnd10ForARoute() {
        example("payments");
        for (String route : List.of("r1", "r2", "r3")) {
            assertThat(send("GET /v1/a").status()).isEqualTo(200);
            for (int i = 0; i < 10; i++) {
                hold("GET /v1/" + route + "/" + i);
            }
            assertThat(summary(send("GET /v1/r1/x"), REASON))
                    .isEqualTo(route.equals("r3") ? "429 global-concurrency" : "429 endpoint-concurrency");
        }
        assertThat(summary(send("GET /v1/a"), REASON, "Retry-After")).isEqualTo("429 global-concurrency 1");
    }

    @Test
    void discordCountsEachRouteAndChannelApart() {
        example("discord");
        assertThat(admitted(5, "POST /api/channels/1/messages")).isEqualTo(5);
        app.clock.advance(1_430);

        Http.Answer refusal = send("POST /api/channels/1/messages");
        assertThat(discord(refusal)).isEqualTo("429 5 0 3.570 route user - 4");
        assertThat(refusal.body())
                .isEqualTo("{\"message\": \"You are being rate limited.\", \"retry_after\": 3.570, \"global\": false}");
        assertThat(Stream.of(
                                "POST /api/channels/2/messages",
                                "GET /api/channels/1/messages",
                                "POST /api/channels/1/pins")
                        .map(request -> discord(send(request))))
                .containsOnly("200 5 4 5.000 route - - -");
    }

    @Test
    void discordAllows50ASecondButForInteractions() {
        example("discord");
        account = null;
        assertThat(admitted(52, "GET /api/me")).isEqualTo(50);

        Http.Answer refusal = send("GET /api/me");
        assertThat(discord(refusal)).isEqualTo("429 - - - - global true 1");
        assertThat(json(refusal).get("global").booleanValue()).isTrue();
        assertThat(send("POST /api/interactions/1").status()).isEqualTo(200);
    }

    @Test
    void discordSharesAGuildsEmojisAmongAllBots() {
        example("discord");
        String request = "POST /api/guilds/" + account + "/emojis";
        for (int bot = 0; bot < 2; bot++) {
            assertThat(admitted(4, request)).isEqualTo(4);
            account += "x";
        }

        assertThat(discord(send(request))).matches("429 5 5 \\S+ route shared - 3600");
    }

    @ParameterizedTest
    @CsvSource({
        "/v2/users/u,          pro,      30, Light",
        "/v2/users/u/meetings, pro,      20, Medium",
        "/v2/report/daily,     business, 40, Heavy",
        "/v2/metrics/meetings, business, 20, Resource-intensive"
    })
    void zoomHasARateForEachCategoryAndPlan(String path, String name, int rate, String category) {
        example("zoom");
        plan = name;

        assertThat(admitted(rate + 1, "GET " + path)).isEqualTo(rate);
        assertThat(summary(send("GET " + path), "X-RateLimit-Category")).isEqualTo("429 " + category);
    }

    @Test
    void zoomSharesADayBetweenTwoCategoriesAndAnswersWithADate() {
        example("zoom");
        spend("daily", "day", caller(), 29_999);
        String[] headers = {
            "X-RateLimit-Category", "X-RateLimit-Type", "X-RateLimit-Limit", "X-RateLimit-Remaining", "Retry-After"
        };

        assertThat(summary(send("GET /v2/metrics/meetings"), headers)).isEqualTo("200 Resource-intensive - 30000 0 -");
        assertThat(summary(send("GET /v2/report/daily"), headers))
                .isEqualTo("429 Heavy Daily-limit 30000 0 2027-01-16T00:00:00Z");
    }

    @Test
    void zoomLimitsTheMeetingsOfAUserAndConcurrentChangesToOne() {
        example("zoom");
        spend("medium", "meetings", caller(Caller.of("path", "ann")), 100);
        hold("PATCH /v2/users/ann");

        assertThat(json(send("POST /v2/users/ann/meetings")).get("message").asString())
                .isEqualTo("This user may create 100 meetings a day. Try again at 2027-01-16T00:00:00Z.");
        assertThat(Stream.of(
                                "POST /v2/users/bob/meetings",
                                "GET /v2/users/ann/meetings",
                                "DELETE /v2/users/ann",
                                "GET /v2/users/ann",
                                "DELETE /v2/users/bob")
                        .map(request -> send(request).status()))
                .containsExactly(200, 200, 429, 200, 200);
    }

    private void example(String name) {
        load(contentOf(new File("../docs/examples/" + name + ".yml"), UTF_8));
    }

    private static String ledger(Http.Answer answer) {
        return summary(
                answer,
                "X-MinLimit-Remaining",
                "X-DayLimit-Remaining",
                "X-AppMinLimit-Remaining",
                PROBLEM,
                "Retry-After");
    }

    private static String discord(Http.Answer answer) {
        return summary(
                answer,
                "X-RateLimit-Limit",
                "X-RateLimit-Remaining",
                "X-RateLimit-Reset-After",
                "X-RateLimit-Bucket",
                "X-RateLimit-Scope",
                "X-RateLimit-Global",
                "Retry-After");
    }
}
