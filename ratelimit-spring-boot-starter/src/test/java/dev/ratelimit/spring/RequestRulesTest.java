package dev.ratelimit.spring;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.fixtures.Http;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The edges of the rules for one request: ties, bounds, and what is left out. */
class RequestRulesTest extends ScriptedApi {

    @Test
    void ofEquallyTightBudgetsTheOneThatWasDeclaredFirstIsShown() {
        load("""
                ratelimit.policies:
                  narrow: { paths: /v1/r1/*, limits.l: { rate: 5/min, resource: first } }
                  wide: { paths: /**, limits.l: { rate: 5/h, resource: second } }
                """);

        assertThat(send("GET /v1/r1/a").budget()).isEqualTo("200 5/4/60/first");
    }

    @Test
    void aBudgetThatRefusesIsShownThoughAnotherHasLessLeft() {
        policy("""
                limits:
                  few: { rate: 2/min, resource: few }
                  slots: { concurrent: 1, resource: slots }
                """);
        hold("GET /v1/a");

        assertThat(summary(send("GET /v1/a"), "RateLimit-Resource")).isEqualTo("429 slots");
    }

    @Test
    void aFreePathReportsOnlyTheLimitsOfItsMethod() {
        policy("""
                free-paths: /v1/free
                limits: { reads: { rate: 9/min, methods: read }, writes: { rate: 2/min, methods: write } }
                """);

        assertThat(summary(send("GET /v1/free"), "RateLimit-Limit")).isEqualTo("200 9");
    }

    @Test
    void aShadowLimitsOwnHeaderAndAWaitThatIsTurnedOffAreNotSent() {
        policy("""
                response.retry-after: false
                limits:
                  real: { rate: 1/min, response.extra-headers.X-Real: "{limit}" }
                  trial: { rate: 1/h, shadow: true, response.extra-headers.X-Trial: "{limit}" }
                """);

        assertThat(summary(send("GET /v1/a"), "X-Real", "X-Trial", "Retry-After"))
                .isEqualTo("200 1 - -");
        assertThat(summary(send("GET /v1/a"), "X-Real", "X-Trial", "Retry-After"))
                .isEqualTo("429 1 - -");
    }

    @Test
    void aClosedLimitHasNoWindow() {
        policy("response.headers: ietf\nlimits.l: 0/min");

        assertThat(summary(send("GET /v1/a"), "RateLimit-Policy")).isEqualTo("429 \"l\";q=0");
    }

    @Test
    void aRequestIdIsAVersion4Uuid() {
        policy("response.request-id: true\nlimits.l: 99/min");

        assertThat(Stream.generate(() -> UUID.fromString(send("GET /v1/a").header("X-Request-ID")))
                        .limit(12))
                .doesNotHaveDuplicates()
                .allMatch(id -> id.version() == 4 && id.variant() == 2);
    }

    @ParameterizedTest
    @CsvSource({"4, 1, 200", "5, 1, 400", "4, 4, 200", "1, 17, 400"})
    void aKeyMayHaveFourValuesInSixteenSpellings(int values, int spellings, int status) {
        policy("limits.l: { rate: 1/min, key: [caller, 'query:k'] }");
        String query = IntStream.range(0, values * spellings)
                .mapToObj(i -> "k=v" + i % values + "+".repeat(i / values))
                .collect(joining("&"));

        assertThat(send("GET /v1/a?" + query + "&k=v0".repeat(20)).status()).isEqualTo(status);
    }

    @Test
    void aFallbackStandsBackForAPolicyOfTheOtherStage() {
        load("""
                ratelimit.policies:
                  rest: { paths: /**, fallback: true, limits.l: 1/min }
                  early: { paths: /v1/r1/*, stage: before-authentication, limits.l: 3/min }
                """);

        assertThat(admitted(5, "GET /v1/r1/a")).isEqualTo(3);
        assertThat(admitted(5, "GET /v1/r2/a")).isOne();
    }

    @ParameterizedTest
    @CsvSource({"0, 400, Bad Request", "10000, 413, Content Too Large"})
    void anInvalidRequestHasTheTitleOfItsStatus(int moreFields, int status, String title) {
        policy("cost: param:n\nlimits.l: 9/min");

        Http.Answer answer = sendBody(
                "POST /v1/a", "n=no" + "&x".repeat(moreFields), "Content-Type: application/x-www-form-urlencoded");

        assertThat(answer.status()).isEqualTo(status);
        assertThat(json(answer).get("title").asString()).isEqualTo(title);
    }
}
