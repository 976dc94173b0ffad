package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.fixtures.Http;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Responses in an API's own form. */
class TemplatesTest extends ScriptedApi {

    /** A refusal at 10:00:08.750, with 6 of 10 used, a cost of 6, a wait of 78.5 s and a reset in 238.5 s. */
    private Http.Answer refusalWith(String response) {
        policy("cost: 6\nlimits.calls: { rate: 90/h, burst: 10 }\nresponse:\n" + response.indent(2));
        send("GET /v1/a");
        app.clock.advance(1_500);
        return send("GET /v1/a");
    }

    @Test
    void everyPlaceholderAndFormHasItsValueInAHeader() {
        Map<String, String> expected = Map.of(
                "{limit} {remaining} {used} {cost} {name}", "10 4 6 6 calls",
                "{message}", "Too many requests. Retry after 79 seconds.",
                "{wait} {wait:seconds} {wait:decimal} {wait:millis} {wait:duration}", "79 79 78.500 78500 1m19s",
                "{wait:epoch} {wait:iso}", "1800007288 2027-01-15T10:01:28Z",
                "{reset} {reset:seconds} {reset:decimal} {reset:millis} {reset:duration}",
                        "239 239 238.500 238500 3m59s",
                "{reset:epoch} {reset:iso}", "1800007448 2027-01-15T10:04:08Z",
                "{period} {period:seconds} {period:decimal} {period:millis} {period:duration}",
                        "3600 3600 3600.000 3600000 1h0m0s",
                "{ Wait : MILLIS }", "78500");

        Http.Answer refusal = refusalWith("refusal-headers.X-All: '" + String.join("|", expected.keySet()) + "'");

        assertThat(refusal.header("X-All")).isEqualTo(String.join("|", expected.values()));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {"m":"{message}","w":{wait},"t":"{wait}"} | application/json              | {"m":"<é> & \\"6\\" \\\\","w":79,"t":"79 seconds"}
            {"m":{message},"at":{wait:iso}}           | application/json              | {"m":"<é> & \\"6\\" \\\\","at":"2027-01-15T10:01:28Z"}
            [{"q":"\\"{name}\\""}]                    | application/json              | [{"q":"\\"calls\\""}]
            <error why="{message}"/>                  | application/xml;charset=UTF-8 | <error why="&lt;é&gt; &amp; &quot;6&quot; \\"/>
            <html>{message}</html>                    | text/html;charset=UTF-8       | <html>&lt;é&gt; &amp; &quot;6&quot; \\</html>
            {message} Wait {wait}.                    | text/plain;charset=UTF-8      | <é> & "6" \\ Wait 79 seconds.
            """)
    void aValueIsEscapedForWhereItLands(String template, String type, String body) {
        Http.Answer refusal = refusalWith("""
                status: 420
                message: '<é> & "{cost}" \\'
                refusal-headers.X-Why: "{message}"
                template: '%s'
                """.formatted(template));

        assertThat(summary(refusal, "Content-Type", "X-Why")).isEqualTo("420 " + type + " <?> & \"6\" \\");
        if (type.endsWith("json")) {
            assertThat(json(refusal)).isEqualTo(JsonMapper.shared().readTree(body));
        } else {
            assertThat(refusal.body()).isEqualTo(body);
        }
    }

    @Test
    void aFigureThatIsNotKnownLeavesItsHeaderOutAndIsNullInJson() {
        policy("""
                cost: param:n
                plans: [free, staff]
                response: { template: '{"wait": {wait}}', refusal-headers.X-Wait: "{wait}", extra-headers: { X-Left: "{remaining}", X-Later: "{wait}" } }
                limits.calls: { rate: 5/min, plans.staff: unlimited }
                """);
        assertThat(summary(send("GET /v1/a"), "X-Left", "X-Later", "X-Wait")).isEqualTo("200 4 - -");

        Http.Answer never = send("GET /v1/a?n=6");
        assertThat(summary(never, "X-Left", "X-Wait", "Retry-After") + " " + never.body())
                .isEqualTo("429 4 - - {\"wait\": null}");
        plan = "staff";
        assertThat(summary(send("GET /v1/a"), "X-Left")).isEqualTo("200 -");
    }

    @Test
    void theLimitWithTheLongestWaitSelectsTheRefusalAndEachKeepsItsOwnHeaders() {
        policy("""
                limits:
                  minute: { rate: 1/min, response: { extra-headers.X-Minute: "{used}/{limit}", refusal-headers.X-Reason: minute } }
                  hour: { rate: 2/h, response: { extra-headers.X-Hour: "{used}/{limit}", refusal-headers.X-Reason: hour, status: 402 } }
                  trial: { rate: 9/h, shadow: true, response.extra-headers.X-Trial: "{used}" }
                """);
        String[] headers = {"X-Minute", "X-Hour", "X-Reason", "X-Trial"};

        assertThat(summary(send("GET /v1/a?throw"), headers)).isEqualTo("500 1/1 1/2 - -");
        assertThat(summary(send("GET /v1/a"), headers)).isEqualTo("429 1/1 1/2 minute -");
        app.clock.advance(60_000);
        assertThat(summary(send("GET /v1/no/such/page"), headers)).isEqualTo("404 1/1 2/2 - -");
        assertThat(summary(send("GET /v1/a"), headers)).isEqualTo("402 1/1 2/2 hour -");

        JsonNode responses =
                json(send("GET /v3/api-docs")).get("paths").get("/v1/stream").at("/get/responses");
        assertThat(responses.at("/402/headers").propertyNames()).contains("X-Reason", "X-Minute", "X-Hour");
        assertThat(responses.at("/200/headers").propertyNames())
                .contains("X-Minute")
                .doesNotContain("X-Reason", "X-Trial");
    }

    @Test
    void theIetfFieldsStateUnitsCostsAndEveryBudget() {
        policy("""
                response.headers: ietf
                units.tokens.cost: param:max
                limits:
                  calls: 100/min
                  tokens: { rate: 1000/h, unit: tokens }
                  bytes: { rate: 5000/min, unit: response-bytes }
                  slots: { concurrent: 4 }
                """);

        Http.Answer answer = send("GET /v1/a?max=300");

        assertThat(answer.header("RateLimit-Policy").split(", "))
                .containsExactly(
                        "\"calls\";q=100;w=60",
                        "\"tokens\";q=1000;qu=\"tokens\";w=3600",
                        "\"bytes\";q=5000;qu=\"content-bytes\";w=60",
                        "\"slots\";q=4;qu=\"concurrent-requests\"");
        assertThat(answer.header("RateLimit").split(", "))
                .containsExactly(
                        "\"tokens\";r=700;t=3600;a=700;w=3600;c=300",
                        "\"calls\";r=99;t=60;a=99;w=60",
                        "\"bytes\";r=4999;t=60;a=4999;w=60",
                        "\"slots\";r=3;a=3");
    }
}
