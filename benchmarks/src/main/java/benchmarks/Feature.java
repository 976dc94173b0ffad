package benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.stream.IntStream;

/**
 * What is added to a policy with one monthly quota, {@code l}.
 *
 * @param yaml lines of the policy
 * @param bodyBytes roughly the size of a JSON body whose last field is {@code model}; 0 for none
 */
record Feature(String name, boolean webOnly, String yaml, int bodyBytes) {

    static final Feature NONE = anywhere("None", "");
    static final Feature ANCHOR = anywhere("A billing anchor", "");
    static final Feature WATCHED = anywhere("Metrics and top callers", "");
    static final Feature OVERRIDES = anywhere("100,000 overrides stored", "");

    static final List<Feature> ALL = List.of(
            NONE,
            anywhere(
                    "Ten limits",
                    IntStream.range(1, 10)
                            .mapToObj(i -> "limits.l" + i + ".rate: 1000m/day")
                            .collect(joining("\n"))),
            anywhere("A slot", "limits.slots.concurrent: 1000"),
            anywhere("Tokens, reserved and settled", """
                    units.tokens: { cost: 100, final-cost: "response-header:X-Tokens" }
                    limits.tokens: { rate: 1000m/day, unit: tokens }"""),
            anywhere("Time in the handler", "limits.time: { rate: 1000m/day, unit: milliseconds }"),
            anywhere("A refund that is due", "refund-on: 2xx"),
            anywhere("Overage, and a threshold", "limits.l.overage: allow\nlimits.l.thresholds: 80%"),
            anywhere("Leave to wait, with no need to", "max-wait: 2s"),
            ANCHOR,
            new Feature("A key of caller and route", true, "limits.l.key: [caller, route]", 0),
            new Feature("A key in 200 bytes of JSON", true, "limits.l.key: [caller, 'param:model']", 200),
            new Feature("A key in 100 kB of JSON", true, "limits.l.key: [caller, 'param:model']", 100_000),
            new Feature(
                    "Headers of your own",
                    true,
                    "response.extra-headers: { X-Calls: '{used}/{limit}', X-Renews: '{reset:iso}' }",
                    0),
            new Feature(
                    "A ban rule", true, "ban: { statuses: [401, 429], after: 100/10m, duration: 1h, key: caller }", 0),
            WATCHED,
            OVERRIDES);

    private static Feature anywhere(String name, String yaml) {
        return new Feature(name, false, yaml, 0);
    }

    /** For {@code Policies.replace}. */
    String policies(boolean web) {
        return "api:\n" + ((web ? "paths: /api/**\n" : "") + "limits.l.rate: 1000m/month\n" + yaml).indent(2);
    }

    byte[] json() {
        String message = "{\"role\":\"user\",\"content\":\"" + "some words ".repeat(6) + "\"},";
        return bodyBytes == 0
                ? new byte[0]
                : ("{\"messages\":[" + message.repeat(bodyBytes / message.length()) + "{}],\"model\":\"large\"}")
                        .getBytes(UTF_8);
    }
}
