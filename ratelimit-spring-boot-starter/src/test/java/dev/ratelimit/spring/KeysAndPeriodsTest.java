package dev.ratelimit.spring;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.OverageStarted;
import dev.ratelimit.PassedThreshold;
import dev.ratelimit.QuotaEvent;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** Combined keys, billing periods and fallback policies. */
class KeysAndPeriodsTest extends ScriptedApi {

    private static final String MONTHLY = """
            plans: [free, capped, open]
            units.tokens.cost: param:max
            limits.month:
              rate: 1000/month
              unit: tokens
              thresholds: [50%, 100%]
              plans: { capped: { overage: 200 }, open: { overage: allow } }
              response.extra-headers: { X-Renews: "{reset:iso}", X-Used-Up: "{used}/{limit}" }
            """;

    @Test
    void thePartsOfAKeyNeverRunTogether() {
        policy("limits.l: { rate: 1/h, key: [caller, 'header:A', 'header:B'] }");
        List<String> pairs = List.of("a|bc", "ab|c", "a+b|c", "a|b+c", "a%2Bb|c", "a\\|+b", "a:b|c", "a|b:c", "bc|a");

        for (int status : List.of(200, 429)) {
            assertThat(pairs)
                    .map(pair -> pair.split("\\|", -1))
                    .map(parts -> send("GET /v1/a", "A: " + parts[0], "B: " + parts[1])
                            .status())
                    .containsOnly(status);
        }
    }

    @Test
    void aRouteIsTheMethodAndTheTemplateAndMadeUpPathsShareOne() {
        policy("limits.l: { rate: 1/h, key: [caller, route] }");

        assertThat(Stream.of(
                                "GET /v1/r1/a",
                                "GET /v1/r1/b",
                                "HEAD /v1/r1/c",
                                "GET /v1/r%31/d?x=1",
                                "POST /v1/r1/a",
                                "GET /v1/r2/a",
                                "GET /v1/no/such/1",
                                "GET /v1/no/such/2")
                        .map(request -> send(request).status()))
                .containsExactly(200, 429, 429, 429, 200, 200, 404, 429);
    }

    @Test
    void madeUpMethodsGetNoNewAllowance() {
        policy("limits.l: { rate: 1/h, key: [caller, route] }");

        send("AAA /v1/r1/a");

        assertThat(send("BBB /v1/r1/a").status()).isEqualTo(429);
    }

    @ParameterizedTest
    @ValueSource(strings = {"ip", "'header:X-Org'", "[route, 'query:org']"})
    void thePlanIsTheCallersWhateverTheKey(String key) {
        policy("plans: [free, pro]\nlimits.l: { rate: 2/h, key: " + key + ", plans.pro: 5/h }");
        String request = "GET /v1/a?org=" + account;
        String header = "X-Org: " + account;
        assertThat(admitted(3, request, header)).isEqualTo(2);

        account += "2";
        plan = "pro";

        assertThat(admitted(5, request, header)).isEqualTo(3);
    }

    @ParameterizedTest
    @CsvSource({"address, 200 429 200", "skip, 200 200 200", "refuse, 400 400 200"})
    void aMissingPartFollowsOnMissingKey(String choice, String statuses) {
        policy("on-missing-key: " + choice + "\nlimits.l: { rate: 1/h, key: [caller, 'param:model'] }");

        assertThat(Stream.of("", "?model=", "?model=" + address)
                        .map(query -> summary(send("GET /v1/a" + query)))
                        .collect(joining(" ")))
                .isEqualTo(statuses);
    }

    @Test
    void theEndpointReadsAndResetsACombination() {
        policy("limits.l: { rate: 1/h, key: [caller, 'param:model'] }");
        send("GET /v1/a?model=Small");
        String url = " /actuator/ratelimit/api/account+param/" + account + "/Small";

        assertThat(json(send("GET" + url)).at("/limits/l/used").asInt()).isEqualTo(1);
        assertThat(send("DELETE" + url).status()).isEqualTo(204);
        assertThat(send("GET /v1/a?model=Small").status()).isEqualTo(200);
        assertThat(json(send("GET /v3/api-docs"))
                        .get("paths")
                        .get("/v1/stream")
                        .at("/get/description")
                        .asString())
                .contains("for each caller and `model`");
    }

    @ParameterizedTest
    @CsvSource({
        "2026-03-20T09:30+09:00[Asia/Tokyo],       2027-01-20T00:30:00Z, 2027-02-20T00:30:00Z",
        "2026-10-31T00:00-04:00[America/New_York], 2027-01-31T05:00:00Z, 2027-02-28T05:00:00Z",
        "2030-06-15T10:00:08Z,                     2027-01-15T10:00:08Z, 2027-02-15T10:00:08Z"
    })
    void aQuotaRenewsOnTheCallersAnchor(String anchor, String renewal, String next) {
        policy(MONTHLY);
        assertThat(month("max=1000", anchor)).isEqualTo("200 1000/1000 " + renewal);

        app.clock.set(renewal);
        app.clock.advance(-1);
        assertThat(month("max=1", anchor)).isEqualTo("429 1000/1000 " + renewal);
        app.clock.advance(1);
        assertThat(month("max=1", anchor)).isEqualTo("200 1/1000 " + next);
    }

    @Test
    void aChangeOfAnchorNeitherFreesNorLosesUsage() {
        policy(MONTHLY);
        month("max=600", "2026-01-20T00:00Z");

        assertThat(month("max=100", "2027-01-15T10:00Z")).startsWith("200 700/1000");
        assertThat(month("max=100", "2026-01-16T00:00Z")).startsWith("200 800/1000");
        app.clock.set("2027-01-17T00:00:00Z");
        assertThat(month("max=300", "2026-01-16T00:00Z")).startsWith("429 800/1000");
        app.clock.set("2027-02-16T00:00:00Z");
        assertThat(month("max=300", "2026-01-16T00:00Z")).isEqualTo("200 300/1000 2027-03-16T00:00:00Z");
    }

    @Test
    void supportSeesAnAnchoredCallersUsageWithoutKnowingTheAnchor() {
        policy(MONTHLY);
        month("max=600", "2026-01-20T00:00Z");
        app.clock.set("2027-01-21T00:00:00Z");
        month("max=70", "2026-01-20T00:00Z");
        app.clock.set("2027-02-05T00:00:00Z");

        JsonNode month =
                json(send("GET /actuator/ratelimit/api/account/" + account)).at("/limits/month");

        assertThat(month.get("used") + " " + month.get("resetAt").asString()).isEqualTo("70 2027-02-20T00:00:00Z");
    }

    @ParameterizedTest
    @CsvSource({"free, 10", "capped, 12", "open, 20"})
    void overageGoesByPlan(String name, int passed) {
        policy(MONTHLY);
        plan = name;

        assertThat(admitted(20, "GET /v1/a?max=100")).isEqualTo(passed);

        assertThat(json(send("GET /actuator/ratelimit/api/account/" + account + "?plan=" + plan))
                        .at("/limits/month/overage")
                        .asInt(0))
                .isEqualTo((passed - 10) * 100);
    }

    @Test
    void thresholdsAndOverageAreToldOnceAPeriodAndByTheFinalCost() {
        policy(MONTHLY);
        plan = "open";
        String anchor = "2026-01-20T00:00Z";
        month("max=5000&report=100", anchor);
        awaitUsed("api", "month", 100);
        month("max=1&report=450", anchor);
        awaitEvents("50% at 550");
        month("max=1&report=500", anchor);
        awaitEvents("50% at 550", "100% at 1050", "overage of 50");
        month("max=500", anchor);
        awaitUsed("api", "month", 1_550);

        app.clock.set("2027-01-20T00:00:00Z");
        month("max=600", anchor);
        awaitEvents("50% at 550", "100% at 1050", "overage of 50", "50% at 600");
    }

    @Test
    void aFallbackAppliesOnlyWhereNoOtherPolicyIsEnforced() {
        load("""
                ratelimit.policies:
                  default: { paths: /v1/**, fallback: true, limits.l: 3/min }
                  generous: { paths: /v1/r1/**, methods: read, limits.l: 10/min }
                  trial: { paths: /v1/r2/**, shadow: true, limits.l: 10/min }
                """);

        assertThat(admitted(12, "GET /v1/r1/a")).isEqualTo(10);
        assertThat(Stream.of("POST /v1/r1/a", "GET /v1/r2/a", "GET /v1/a", "GET /v1/r2/a")
                        .map(request -> send(request).budget()))
                .containsExactly("200 3/2/60", "200 3/1/60", "200 3/0/60", "429 3/0/60");
        JsonNode route = json(send("GET /v3/api-docs")).get("paths").get("/v1/r1/{a}");
        assertThat(route.at("/get/description").asString())
                .contains("10 per minute")
                .doesNotContain("3 per minute");
        assertThat(route.at("/post/description").asString()).contains("3 per minute");
    }

    private String month(String query, String anchor) {
        return summary(send("GET /v1/a?" + query, "Anchor: " + anchor), "X-Used-Up", "X-Renews");
    }

    private void awaitEvents(String... expected) {
        await().untilAsserted(() -> assertThat(handlers.events)
                .filteredOn(event -> ((QuotaEvent) event).usage().caller().id().equals(account))
                .map(event -> event instanceof PassedThreshold passed
                        ? passed.percent() + "% at " + passed.usage().used().orElseThrow()
                        : "overage of "
                                + ((OverageStarted) event).usage().overage().orElseThrow())
                .containsExactlyInAnyOrder(expected));
    }
}
