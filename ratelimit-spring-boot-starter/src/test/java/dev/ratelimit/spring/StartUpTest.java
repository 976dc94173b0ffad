package dev.ratelimit.spring;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.Caller;
import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.spring.autoconfigure.RateLimitAutoConfiguration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.context.runner.WebApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.boot.webmvc.autoconfigure.WebMvcAutoConfiguration;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Mono;

/** What stops the start-up, and what is read as it was meant. */
class StartUpTest {

    private final WebApplicationContextRunner web = new WebApplicationContextRunner()
            .withConfiguration(AutoConfigurations.of(WebMvcAutoConfiguration.class, RateLimitAutoConfiguration.class));

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            policies.p.limits.l: { rate: 1/s, kye: ip }               | p.limits.l.kye (             | one of: rate, burst, algorithm, zone, key
            polices.p.limits.l: 1/s                                    | ratelimit.polices            | no setting 'polices'
            policies.p: { path: /a, limits.l: 1/s }                    | p.path                       | one of: paths
            policies.p.limits.l: { rate: 25,000/day }                  | p.limits.l                   | needs quotes
            policies.p.limits.l: { rate: 1/s, key: { header: X } }     | p.limits.l.key               | takes one value
            policies.p.limits: [1/s]                                   | p.limits                     | by name
            policies.p.limits: [{ rate: 1/s }]                         | p.limits                     | by name
            policies.p.limits: 1/s                                     | p.limits                     | by name
            policies.p: 1/s                                            | policies.p                   | takes settings
            policies.p.paths: /a                                       | policies.p                   | has no limit
            policies.p.limits.l: 100/m                                 | p.limits.l.rate              | 'min' or 'month'
            policies.p.limits.l: 100                                   | p.limits.l.rate              | a count and a period
            policies.p.limits: { a: 1/s, b: }                          | p.limits.b                   | has no rate
            policies.p.limits: { a-b: 1/s, ab: 2/s }                   | p.limits.ab                  | Rename one
            policies.p.limits.l.burst: 5                               | p.limits.l.rate              | has no rate
            policies.p.limits.l: { rate: 1/s, burst: 1.000 }           | p.limits.l.burst             | whole number
            policies.p.limits.l: { rate: 1/s, burst: many }            | p.limits.l.burst             | whole number
            policies.p.limits.l: { rate: 1/s, algorithm: gcra }        | p.limits.l.algorithm         | token-bucket, leaky-bucket
            policies.p.limits.l: { rate: 1/s, shadow: maybe }          | p.limits.l.shadow            | true or false
            policies.p.limits.l: { rate: 1/month, zone: Berlin }       | p.limits.l.zone              | Europe/Berlin
            policies.p.limits.l: { rate: 1/month, thresholds: 0.8 }    | p.limits.l.thresholds        | such as 80%
            policies.p.limits.l: 1/month                               | p.limits.l                   | ratelimit.store=memory
            policies.p.limits.l: { rate: 1/s, plans.por: 2/s }         | policies.p                   | plan 'por'
            policies.p: { plans: a, limits.l: { rate: 1/s, plans.a: 2/h } }          | p.limits.l     | per second
            policies.p: { plans: a, stage: before-authentication, limits.l: { rate: 1/s, plans.a: 2/s } } | l.plans | no plan is known
            policies.p.limits.l: { rate: 1/s, key: user }              | p.limits.l.key               | Use caller, ip
            policies.p.limits.l: { rate: 1/s, key: header }            | p.limits.l.key               | header:<name>
            policies.p.limits.l: { rate: 1/s, key: "header:X Key" }    | p.limits.l.key               | not a header name
            policies.p.limits.l: { rate: 1/s, key: "bean:nope" }       | p.limits.l.key               | no KeyResolver bean
            policies.p: { paths: "/{a}", limits.l: { rate: 1/s, key: "path:b" } }    | p.paths        | no such variable
            policies.p: { stage: before-authentication, limits.l: { rate: 1/s, key: caller } } | l.key | nobody is signed in
            policies.p: { stage: before-authentication, exempt.authorities: A, limits.l: 1/s } | authorities | by address
            policies.p: { methods: GETT, limits.l: 1/s }               | p.methods                    | read, write
            policies.p: { methods: read, limits.l: { rate: 1/s, methods: POST } }    | l.methods      | never apply
            policies.p: { paths: PSOT /a, limits.l: 1/s }              | p.paths                      | not a method
            policies.p: { paths: "GET,POST /a", limits.l: 1/s }        | p.paths                      | not a path pattern
            policies.p: { paths: POST /a, methods: GET, limits.l: 1/s } | p.paths                     | would never apply
            policies.p: { paths: "/a /b", limits.l: 1/s }              | p.paths                      | not a path pattern
            policies.p: { paths: "/a/{", limits.l: 1/s }               | p.paths                      | not a Spring path
            policies.p: { cost: 0, limits.l: 1/s }                     | p.cost                       | free-paths
            policies.p.limits.l: { rate: 1/s, key: [caller, param: model] } | l.key[1]                | write param:model, with no space
            policies.p.limits.l: { concurrent: 1, lease: 30 }          | p.limits.l.lease             | such as 30s
            policies.p: { units.t.default-cost: 0, limits.l: { rate: 1/s, unit: t } } | t.default-cost | at least 1
            policies.p: { cost-resolver: nope, limits.l: 1/s }         | p.cost-resolver              | no CostResolver bean
            policies.p: { refund-on: error, limits.l: 1/s }            | p.refund-on                  | such as 5xx
            policies.p: { plans: a, limits.l.plans: { a: 1,000/s }, limits.l.rate: 1/s } | l.plans.a | needs quotes
            policies.p: { plans: a, limits.l.plans: { a:9/s }, limits.l.rate: 1/s }  | l.plans.a      | space after
            policies.p: { response.body: custom, limits.l: 1/s }       | p.response.body              | RefusalWriter
            policies.p.limits.l: { rate: 1/s, resource: "a\\nb" }      | p.limits.l.resource          | sent in a header
            policies.p.limits.failed-authentications: 1/s              | p.limits                     | out of 'limits'
            policies.p: { paths: /a, limits.l: { rate: 1/s, key: "header:X-Org+X-Model" } } | l.key  | write a list
            policies.p: { paths: /a, limits.l: { rate: 1/s, key: "param:a,param:b" } }      | l.key  | write a list
            policies.p: { paths: /a, limits.l: { rate: 1/s, key: "param:a param:b" } }      | l.key  | write a list
            policies.p: { paths: /a, limits.l: { rate: 1/s, key: "ip+header:X" } }          | l.key  | a list of them
            policies.p: { paths: /a, limits.l: { rate: 1/s, key: [ip, global] } }           | l.key  | cannot be part
            policies.p.limits.l: { rate: 1/s, key: ip }                | policies.p                   | needs a web request
            policies.p.limits.l: { rate: 1/s, key: "header:X" }        | policies.p                   | needs a web request
            policies.p.failed-authentications: 1/s                     | policies.p                   | needs a web request
            client-address-header: CF-Connecting-IP                    | client-address-header        | trusted-proxies
            { trusted-proxies: "::1", client-address-header: "A, B" }  | client-address-header        | one header name
            max-body-size: 2                                           | ratelimit.max-body-size      | from 1KB
            trusted-proxies: proxy.internal                            | ratelimit.trusted-proxies    | 10.0.0.0/8
            trusted-proxies: 10.0.0.0/33                               | ratelimit.trusted-proxies    | not an address
            exempt.beans: nope                                         | ratelimit.exempt.beans       | no Exemption bean
            store: reddis                                              | ratelimit.store              | memory, redis
            max-memory: 64                                             | ratelimit.max-memory         | at least 1 MB
            { store: redis, redis.timeout: 5 }                         | ratelimit.redis.timeout      | from 20ms
            { store: redis, redis.key-prefix: "{a}" }                  | ratelimit.redis.key-prefix   | ASCII letters
            """)
    void aMistakeIsNamedWithItsLocationAndItsFix(String yaml, String place, String mend) {
        assertMistake(with("ratelimit:\n  " + yaml), place, mend);
    }

    @RestController
    static class Configured {
        @RateLimited(value = "${name:}", rate = "")
        @GetMapping("/a")
        void handler() {}
    }

    @RestController
    static class Empty {
        @RateLimited
        @GetMapping("/a")
        void handler() {}
    }

    @RestController
    static class Mixed {
        @RateLimited(value = "p", burst = 3)
        @GetMapping("/a")
        void handler() {}
    }

    @RestController
    static class Inline {
        @RateLimited(rate = "${rate:1/s}", key = "path:id")
        @GetMapping("/a")
        void handler() {}
    }

    @RestController
    static class Free {
        @RateLimited(rate = "1/s", cost = 0)
        @GetMapping("/a")
        void handler() {}
    }

    @RestController
    static class Writes {
        @RateLimited("p")
        @GetMapping("/a")
        void handler() {}
    }

    static Stream<Arguments> anAnnotationThatCannotTakeEffectIsNamed() {
        return Stream.of(
                Arguments.of(Configured.class, "name: q", "no policy 'q'"),
                Arguments.of(Configured.class, "name: 10/min", "rate = \"10/min\""),
                Arguments.of(Empty.class, "", "either a policy's name or a rate"),
                Arguments.of(Mixed.class, "", "belong to an inline rate"),
                Arguments.of(Inline.class, "rate: 5/mni", "'mni' is unknown"),
                Arguments.of(Inline.class, "rate: 5/month", "ratelimit.store=memory"),
                Arguments.of(Inline.class, "", "no such variable"),
                Arguments.of(Free.class, "", "at least 1"),
                Arguments.of(Writes.class, "", "covers [GET]"));
    }

    @ParameterizedTest
    @MethodSource
    void anAnnotationThatCannotTakeEffectIsNamed(Class<?> bean, String yaml, String mend) {
        assertMistake(
                with("ratelimit.policies.p: { methods: write, limits.l: 1/s }\n" + yaml)
                        .withBean(bean),
                "@RateLimited on " + bean.getName(),
                mend);
    }

    @Test
    @ExtendWith(OutputCaptureExtension.class)
    void aFailedStartUpEndsInAnAnalysis(CapturedOutput log) {
        assertThatThrownBy(() -> App.start("ratelimit.policies.p.limits.l:\n  rate: 1/s\n  kye: ip")
                        .close())
                .rootCause()
                .hasMessageContaining("kye");

        assertThat(log.getOut())
                .containsSubsequence(
                        "APPLICATION FAILED TO START",
                        "ratelimit.policies.p.limits.l.kye",
                        "test.yml] - 3:8",
                        "Action:",
                        "There is no setting 'kye'");
    }

    @Test
    void configurationAsPeopleTypeItMeansTheCleanForm() {
        with("""
                ratelimit:
                  Store: " Memory "
                  maxMemory: 32 mb
                  redis.timeout: 250 MS
                  trusted_proxies: " 10.0.0.0 / 8 , ::1"
                  policies:
                    Paid_Plans:
                      plans: Free, Public Key
                      onOutage: ADMIT
                      limits:
                        Daily:
                          algorithm: " QUOTA"
                          rate: 25,000 per Day
                          zone: america/new york
                          thresholds: 80 %, 100
                          plans: { PUBLIC_KEY: Unlimited }
                        bucket: { algorithm: Leaky_Bucket, rate: 2 / sec, burst: "1,000", plans.free.burst: 5 }
                """).run(context -> {
            Policy policy = context.getBean(Policies.class).get("paid-plans");
            Limit daily = policy.limit("daily");

            assertThat(policy).hasToString("paid-plans[daily (25000 per day), bucket (2 per second, burst 1000)]");
            assertThat(List.of(
                            policy.plans(),
                            policy.onOutage(),
                            daily.zone().getId(),
                            daily.thresholds(),
                            daily.plans(),
                            policy.limit("bucket").plans()))
                    .hasToString(
                            "[[free, public-key], ADMIT, America/New_York, [80, 100], {public-key=unlimited}, {free=2 per second, burst 5}]");
        });
    }

    private static final String BOOKING =
            "ratelimit.policies.my-api.limits: { read: { rate: 2/s, burst: 60 }, read-daily.rate: 9/day, write: 1/s }";

    @ParameterizedTest
    @CsvSource({
        "RATELIMIT_POLICIES_MYAPI_LIMITS_READDAILY_RATE,    'my-api[read (2 per second, burst 60), read-daily (5 per day), write (1 per second)]'",
        "RATELIMIT_POLICIES_MY_API_LIMITS_READ_DAILY_RATE,  'my-api[read (2 per second, burst 60), read-daily (5 per day), write (1 per second)]'",
        "RATELIMIT_POLICIES_MYAPI_LIMITS_WRITE_RATE,        'my-api[read (2 per second, burst 60), read-daily (9 per day), write (5 per day)]'",
        "RATELIMIT_SERVICE_HOST,                            'my-api[read (2 per second, burst 60), read-daily (9 per day), write (1 per second)]'"
    })
    void anOverrideChangesOneNumberAndNothingElse(String variable, String policy) {
        withVariable(variable)
                .run(context -> assertThat(context.getBean(Policies.class).get("my-api"))
                        .hasToString(policy));
    }

    @Test
    void aMisspeltVariableIsAMistakeToo() {
        assertMistake(withVariable("RATELIMIT_POLICIES_MYAPI_LIMITS_READ_RAET"), "READ_RAET", "no setting 'raet'");
    }

    @Test
    void aWorkerWithNoWebServerHasThePoliciesAndTheLimiter() {
        ApplicationContextRunner worker = new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(RateLimitAutoConfiguration.class))
                .withPropertyValues("ratelimit.policies.mail.limits.l=1/h");

        worker.run(context -> assertThat(Stream.generate(() -> context.getBean(RateLimiter.class)
                                .tryAcquire(context.getBean(Policies.class).get("mail"), Caller.of("tenant", "a"))
                                .admitted())
                        .limit(2))
                .containsExactly(true, false));
        worker.withBean(Writes.class).run(context -> assertThat(context).hasNotFailed());
    }

    @ParameterizedTest
    @CsvSource({
        "RATELIMIT_TRUSTED_PROXY, trusted-proxies",
        "RATELIMIT_REDIS_URI, redis.url",
        "RATELIMIT_ENABLE, enabled",
        "RATELIMIT_REDIS_KEYPREFX, redis.key-prefix",
        "RATELIMIT_EXEMPT_ADDRESS, exempt.addresses"
    })
    void aNearMissOfASettingIsAMistake(String variable, String meant) {
        assertMistake(withVariable(variable), variable, "Did you mean ratelimit." + meant + "?");
    }

    @ParameterizedTest
    @CsvSource({
        "RATELIMIT_PORT, tcp://10.0.0.1:80",
        "RATELIMIT_SERVICE_PORT_HTTP, 80",
        "RATELIMIT_PORT_8080_TCP_ADDR, 10.0.0.1",
        "RATELIMIT_REDIS_PORT, tcp://10.0.0.1:6379",
        "RATELIMIT_REDIS_SERVICE_HOST, 10.0.0.1",
        "RATELIMIT_REDIS_PORT_6379_TCP_PORT, 6379",
        "RATELIMIT_TRUSTED_PROXIES, 10.0.0.0/8",
        "RATELIMIT_TRUSTEDPROXIES_0, 10.0.0.1",
        "RATELIMIT_STORES, 5/s"
    })
    @ExtendWith(OutputCaptureExtension.class)
    void kubernetesVariablesAndTheApplicationsOwnAreHarmless(String variable, String value, CapturedOutput log) {
        withVariable(variable, value).run(context -> assertThat(context).hasNotFailed());
        assertThat(log.getOut()).doesNotContain("RATELIMIT_");
    }

    @ParameterizedTest
    @ValueSource(strings = {"ratelimiter", "rate-limiting", "rate.limit", "ratelimits", "ratelimt", "spring.ratelimit"})
    void policiesUnderANearMissOfThePrefixAreAMistake(String prefix) {
        assertMistake(
                with(prefix + ".policies.p.limits.l: 1/s"), prefix, "Did you mean ratelimit.policies.p.limits.l?");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        shop.name: x                                                        | Nothing is rate limited
        { ratelimiter.enabled: true, ratelimit.policies.p.limits.l: 1/s }   | Did you mean ratelimit.enabled?
        ratelimit.policies.p: { paths: /apy/**, limits.l: 1/s }             | /apy/** matches no route
        { server.servlet.context-path: /shop, ratelimit.policies.p: { paths: /shop/api/1, limits.l: 1/s } } | without the context path
        { ratelimit.policies.p: { paths: /api/*, limits.l: 1/s }, resilience4j.ratelimiter.instances.a.limit: 1, ratelimiter.own: 1 } |
        """)
    @ExtendWith(OutputCaptureExtension.class)
    void whatMayBeAMistakeIsOneWarning(String yaml, String warning, CapturedOutput log) {
        with(yaml).withBean(Api.class).run(context -> assertThat(context).hasNotFailed());
        assertThat(log.getOut().lines().filter(line -> line.contains("WARN")))
                .hasSize(warning == null ? 0 : 1)
                .allMatch(line -> line.contains(warning));
    }

    @Test
    @ExtendWith(OutputCaptureExtension.class)
    void aCostThatNeverFitsIsAWarning(CapturedOutput log) {
        with("ratelimit.policies.p: { paths: /api/*, cost: 50, limits.l: 9/s }")
                .withBean(Api.class)
                .run(context -> assertThat(context).hasNotFailed());
        assertThat(log).containsOnlyOnce("can never admit a request that costs 50");
    }

    @RestController
    static class Api {
        @GetMapping("/api/{id}")
        void handler() {}
    }

    /** Bytes allocated stand in for time, which a busy machine would distort. */
    @Test
    void replacingPoliciesTakesWorkInProportionToTheirNumber() {
        with(BOOKING).withBean(Anything.class).run(context -> {
            var threads = (com.sun.management.ThreadMXBean) java.lang.management.ManagementFactory.getThreadMXBean();
            List<Long> bytes = Stream.of(50, 50, 500)
                    .map(count -> {
                        String yaml = IntStream.range(0, count)
                                .mapToObj(i ->
                                        "p%d: { paths: /t%d/**, limits: { a: 5/s, b: { rate: 9/min, key: ip } } }\n"
                                                .formatted(i, i))
                                .collect(joining());
                        long before = threads.getCurrentThreadAllocatedBytes();

                        context.getBean(Policies.class).replace(yaml);

                        return threads.getCurrentThreadAllocatedBytes() - before;
                    })
                    .toList();
            assertThat(bytes.get(2)).isLessThan(bytes.get(1) * 13);
        });
    }

    @Test
    void aPathOnTheManagementPortIsAMistake() {
        assertMistake(
                with("management.server.port: 9001\nratelimit.policies.p: { paths: /actuator/**, limits.l: 1/s }"),
                "p.paths",
                "management.server.port");
    }

    @Test
    void moreLimitsOnOneRequestThanADecisionHoldsAreAMistake() {
        String limits = IntStream.range(0, 32).mapToObj(i -> "l" + i + ": 1/s").collect(joining(", "));
        Function<List<String>, WebApplicationContextRunner> on = paths -> with(IntStream.range(0, 9)
                .mapToObj(i -> "ratelimit.policies.p%d: { paths: '%s', limits: { %s } }\n"
                        .formatted(i, paths.get(i % paths.size()), limits))
                .collect(joining()));
        assertMistake(on.apply(List.of("/a/*", "/*/b", "/**")), "ratelimit.policies.p", "288 limits of 9 policies");
        on.apply(List.of("/a/*", "/b/*", "/**"))
                .run(context -> assertThat(context).hasNotFailed());
    }

    @Test
    void ourBeansClashWithNoneOfTheApplicationsAndNoneIsAFunction() {
        WebApplicationContextRunner runner = with(BOOKING);
        for (String name : List.of(
                "rateLimiter", "rateLimits", "rateLimitStore", "rateLimitFilter", "limiter", "policies", "settings")) {
            runner = runner.withBean(name, String.class, () -> "the application's");
        }
        runner.run(context -> {
            assertThat(context).hasSingleBean(RateLimiter.class);
            assertThat(Stream.of(Supplier.class, Function.class, Consumer.class)
                            .flatMap(type -> Stream.of(context.getBeanNamesForType(type))))
                    .isEmpty();
        });
    }

    @Test
    void withLimitingOffNoPolicyOrBeanIsMissed() {
        with("ratelimit: { enabled: false, exempt.beans: absent }")
                .withBean(Writes.class)
                .run(context -> assertThat(context.getBean(RateLimiter.class)
                                .tryAcquire(context.getBean(Policies.class).get("absent"), Caller.of("job", "a"))
                                .admitted())
                        .isTrue());
    }

    @Test
    void aResolverForTheOtherWebStackIsAMistake() {
        assertMistake(
                with(BOOKING).withBean("accounts", ReactiveCallerResolver.class, () -> exchange -> Mono.empty()),
                "'accounts'",
                "Make it a CallerResolver");
    }

    private WebApplicationContextRunner withVariable(String variable) {
        return withVariable(variable, "5/day");
    }

    private WebApplicationContextRunner withVariable(String variable, String value) {
        return with(BOOKING + "\nshop.rate: ${RATELIMIT_STORES:1/s}")
                .withInitializer(context -> context.getEnvironment()
                        .getPropertySources()
                        .addFirst(new SystemEnvironmentPropertySource(
                                "test-systemEnvironment", Map.of(variable, value))));
    }

    private WebApplicationContextRunner with(String yaml) {
        return web.withInitializer(
                context -> App.load(yaml).forEach(context.getEnvironment().getPropertySources()::addLast));
    }

    private static void assertMistake(WebApplicationContextRunner runner, String place, String mend) {
        runner.run(context -> {
            Throwable failure = context.getStartupFailure();
            while (failure != null && !(failure instanceof RateLimitConfigurationException)) {
                failure = failure.getCause();
            }
            assertThat(failure)
                    .as("%s", context.getStartupFailure())
                    .isInstanceOfSatisfying(RateLimitConfigurationException.class, mistake -> {
                        assertThat(mistake.place()).contains(place);
                        assertThat(mistake.problem()).contains(mend);
                    });
        });
    }
}
