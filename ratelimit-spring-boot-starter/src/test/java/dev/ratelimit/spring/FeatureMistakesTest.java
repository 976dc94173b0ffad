package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.spring.autoconfigure.RateLimitAutoConfiguration;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.WebApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.boot.webmvc.autoconfigure.WebMvcAutoConfiguration;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** What the start-up says of mistakes in units, slots, keys, overage and templates. */
@ExtendWith(OutputCaptureExtension.class)
class FeatureMistakesTest {

    @RestController
    static class Reports {

        @RateLimited(rate = "10/min")
        @GetMapping("/reports")
        void list() {}
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            limits.l: { rate: 1/s, unit: tokens }                                     | l.unit | Declare it
            units.tokens.cost: 5, limits.l: 9/s                                       | units.tokens | no limit counts
            units.t.cost: 0, limits.l: { rate: 9/s, unit: t }                         | t.cost | at least 1
            units.t.default-cost: 0, limits.l: { rate: 9/s, unit: t }                 | units.t | at least 1
            units.t.cost: max_tokens, limits.l: { rate: 9/s, unit: t }                | t.cost | param:<name>
            units.t.cost: 'path:n', limits.l: { rate: 9/s, unit: t }                  | t.cost | param:<name>
            units.t.cost: 'param:a, param:b', limits.l: { rate: 9/s, unit: t }        | t.cost | param:max_tokens or param:
            units.t.cost: 'param:a or b', limits.l: { rate: 9/s, unit: t }            | t.cost | 'b' is not a cost
            units.t.cost: 'param:a or bean:no', limits.l: { rate: 9/s, unit: t }      | units.t | CostResolver
            cost: 'query:a or query:b or query:c or query:d or query:e', limits.l: 9/s | cost | at most 4
            units.t.cost: 'bean:nobody', limits.l: { rate: 9/s, unit: t }             | units.t | CostResolver
            units.t.cost: { reads: 1 }, limits.l: { rate: 9/s, unit: t }              | t.cost | not a method
            units.t.final-cost: 'header:X', limits.l: { rate: 9/s, unit: t }          | t.final-cost | response-header:<name>
            units.t: 5, limits.l: { rate: 9/s, unit: t }                              | units.t | cost
            limits.l: { rate: 1/s, concurrent: 3 }                                    | limits.l | separate limit
            limits.l: { concurrent: -1 }                                              | limits.l | from 0 to
            limits.l: { concurrent: 3, burst: 5 }                                     | limits.l | burst
            limits.l: { concurrent: 3, unit: milliseconds }                           | limits.l | unit
            limits.l: { concurrent: 3, lease: 30 }                                    | l.lease | from 1s to 1h
            limits.l: { rate: 1/s, lease: 30s }                                       | limits.l | lease
            limits.l: { rate: 1/s, algorithm: concurrency }                           | limits.l | not the rate
            plans: [a], limits.l: { concurrent: 3, plans.a: 5/min }                   | plans.a | a number
            limits.l: { rate: 5/min, overage: allow }                                 | limits.l | quota
            limits.l: { rate: 5/month, overage: lots }                                | l.overage | allow
            limits.l: { rate: 5/month, overage: 10% }                                 | l.overage | whole number
            limits.l: { rate: 1/s, key: [caller, caller] }                            | l.key | each only once
            limits.l: { rate: 1/s, key: [global, route] }                             | l.key | Remove it
            limits.l: { rate: 1/s, key: 'header:A+header:B' }                         | l.key | write a list
            limits.l: { rate: 1/s, key: caller+route }                                | l.key | list
            limits.l: { rate: 1/s, key: [caller, 'path:id'] }                         | p.paths | {id}
            limits.l: { rate: 1/s, key: [caller, param: model] }                      | l.key | no space
            limits.l: 1/s, response.status: 200                                       | status | 400 to 599
            limits.l: 1/s, response.template: '{"a": {retry_after}}'                  | template | {retry_after} is not a placeholder
            limits.l: 1/s, response.template: '{"a": {limit:iso}}'                    | template | is not a placeholder
            limits.l: 1/s, response.template: '{"a": {period:epoch}}'                 | template | is not a placeholder
            limits.l: 1/s, response.template: '{"a": "{message}}'                     | template | quotes
            limits.l: 1/s, response.template: { error: slow }                         | template | quotes
            limits.l: 1/s, response: { template: slow, body: oauth }                  | response | Remove one
            limits.l: 1/s, response.content-type: text/plain                          | response | 'template'
            limits.l: 1/s, response.message: '{message}'                              | message | the message itself
            limits.l: 1/s, response.extra-headers: { X-A: {remaining} }               | extra-headers | quotes
            limits.l: 1/s, response.extra-headers: { X-A: '{wait:epoch_ms}' }         | extra-headers | is not a placeholder
            limits.l: 1/s, response.extra-headers: { X-A: '{minute.remaining}' }      | extra-headers | is not a placeholder
            limits.l: 1/s, response.extra-headers: { X-A: '{remaining' }              | extra-headers | placeholder
            limits.l: 1/s, response.extra-headers: { X-A: "a\\nb" }                   | extra-headers | ASCII
            limits.l: 1/s, response.refusal-headers: { Content-Length: '1' }          | refusal-headers | not a header that
            """)
    void aMistakeStopsTheStartUpAndSaysHowToFixIt(String settings, String place, String advice) {
        starting("ratelimit.policies.p: { paths: /a, " + settings + " }").run(context -> {
            assertThat(context).hasFailed();
            assertThat(NestedExceptionUtils.getMostSpecificCause(context.getStartupFailure()))
                    .isInstanceOf(RateLimitConfigurationException.class)
                    .hasMessageContainingAll(place, advice);
        });
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            limits.l: 3/min                              | true
            limits.l: 9/h                                | true
            limits.l: { rate: 3/min, key: global }       | true
            limits.l: 3/min, fallback: true              | false
            limits.l: 3/min, shadow: true                | false
            limits.l: 3/min, methods: write              | false
            limits.l: 3/min, exclude-paths: /reports     | false
            limits.l: 3/s                                | false
            limits.l: 10/min                             | false
            limits.l.concurrent: 3                       | false
            """)
    void aLimitThatCanNeverBeReachedGetsAWarning(String settings, boolean warned, CapturedOutput log) {
        starting("ratelimit.policies.default: { paths: /**, " + settings + " }")
                .withBean(Reports.class)
                .run(context -> assertThat(context).hasNotFailed());

        assertThat(log.getAll().matches("(?s).*can never be reached on /reports.*fallback: true.*"))
                .isEqualTo(warned);
    }

    private static WebApplicationContextRunner starting(String yaml) {
        return new WebApplicationContextRunner()
                .withConfiguration(
                        AutoConfigurations.of(WebMvcAutoConfiguration.class, RateLimitAutoConfiguration.class))
                .withPropertyValues("ratelimit.store=memory")
                .withInitializer(context ->
                        App.load(yaml).forEach(context.getEnvironment().getPropertySources()::addLast));
    }
}
