package dev.ratelimit.spring;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.spring.autoconfigure.RateLimitAutoConfiguration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.assertj.AssertableWebApplicationContext;
import org.springframework.boot.test.context.runner.ContextConsumer;
import org.springframework.boot.test.context.runner.WebApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.boot.webmvc.autoconfigure.WebMvcAutoConfiguration;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** What the start-up says of policies that one request can meet together. */
@ExtendWith(OutputCaptureExtension.class)
class PolicyOverlapsTest {

    @RestController
    static class Shop {
        @GetMapping({"/a", "/b"})
        void plain() {}

        @RateLimited("named")
        @PostMapping("/c")
        void named() {}
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            limits.l: 9/min                                  | limits.l: 10/min                     | true
            limits.l: 10/min                                 | limits.l: 10/min                     | false
            limits.l: 1/s                                    | limits.l: 61/min                     | true
            limits.l: 1/s                                    | limits.l: 60/min                     | false
            limits.l: { rate: 2/s, burst: 5 }                | limits.l: 126/min                    | true
            limits.l: { rate: 2/s, burst: 5 }                | limits.l: 125/min                    | false
            limits.l: 18/min, cost: 2                        | limits.l: 10/min                     | true
            limits.l: 9/min                                  | limits.l: 18/min, cost: 2            | false
            limits.l.concurrent: 2                           | limits.l.concurrent: 3               | true
            limits.l.concurrent: 3                           | limits.l.concurrent: 3               | false
            limits.l.concurrent: 2                           | limits.l: 10/min                     | false
            limits.l: 9/min, shadow: true                    | limits.l: 10/min                     | false
            limits.l: 9/min, methods: POST                   | limits.l: 10/min                     | false
            limits.l: 9/min, methods: POST                   | limits.l: 10/min, methods: POST      | true
            limits.l: 9/min, free-paths: /a                  | limits.l: 10/min                     | false
            limits.l: 9/min, fallback: true                  | limits.l: 10/min                     | false
            limits.l: { rate: 9/min, key: route }            | limits.l: 10/min                     | false
            limits.l: 99/min                                 | limits: { l: 10/min, m: 9/min }      | false
            """)
    void aLimitThatAnotherPolicyAlwaysCutsShortIsAWarning(
            String wide, String narrow, boolean warns, CapturedOutput log) {
        start(
                """
                named.limits.l: 1/day
                wide: { paths: /**, %s }
                narrow: { paths: /a, %s }
                """.formatted(wide, narrow),
                context -> context.getBean(Policies.class).reload());

        assertThat(warnings(log))
                .filteredOn(line -> line.contains("'narrow' can never be reached on /a"))
                .hasSize(warns ? 1 : 0);
    }

    @Test
    void anAnnotatedRouteIsJudgedByItsOwnMethods(CapturedOutput log) {
        start("""
                named.limits.l: 10/min
                writes: { paths: POST /**, limits.l: 9/min }
                """, context -> {});

        assertThat(warnings(log)).singleElement().asString().contains("'named' can never be reached on /c");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            /a | more: { paths: /b, limits.l: 1/s }                               | false
            /a | more: { paths: /a, limits.l: 1/s }                               | true
            /*/* | more: { paths: /*/*, limits.l: 1/s }                               | true
            /a | more: { paths: /a, limits.l: 1/s, stage: before-authentication } | false
            /a | more: { paths: /a, limits.l: 1/s, methods: GET }                 | false
            /c | more.limits.l: 1/s                                               | true
            """)
    void oneRequestMayMeet256LimitsAtEachStage(String path, String oneMore, boolean tooMany) {
        String limits = IntStream.range(0, 32).mapToObj(i -> "l" + i + ": 1/s").collect(joining(", "));
        String full = IntStream.range(0, 8)
                .mapToObj(i -> "p%d: { paths: %s, methods: POST, limits: { %s } }\n".formatted(i, path, limits))
                .collect(joining());

        runner(full + "named.limits.l: 1/s\n" + oneMore).run(context -> {
            if (tooMany) {
                assertThat(context).getFailure().hasStackTraceContaining("257 limits of 9 policies");
            } else {
                assertThat(context).hasNotFailed();
            }
        });
    }

    private static List<String> warnings(CapturedOutput log) {
        return log.getOut().lines().filter(line -> line.contains("WARN")).toList();
    }

    private static void start(String policies, ContextConsumer<AssertableWebApplicationContext> then) {
        runner(policies).run(context -> {
            assertThat(context).hasNotFailed();
            then.accept(context);
        });
    }

    private static WebApplicationContextRunner runner(String policies) {
        return new WebApplicationContextRunner()
                .withConfiguration(
                        AutoConfigurations.of(WebMvcAutoConfiguration.class, RateLimitAutoConfiguration.class))
                .withBean(Shop.class)
                .withInitializer(context -> App.load("ratelimit.policies:\n" + policies.indent(2))
                        .forEach(context.getEnvironment().getPropertySources()::addFirst));
    }
}
