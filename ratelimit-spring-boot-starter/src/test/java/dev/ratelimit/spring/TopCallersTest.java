package dev.ratelimit.spring;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.OverrideChange;
import dev.ratelimit.Overrides;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.spring.internal.fleet.Activity;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.boot.logging.LogLevel;
import org.springframework.boot.logging.LoggingSystem;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import reactor.core.publisher.Mono;

/** Who is calling, as applications see it. */
@ExtendWith(OutputCaptureExtension.class)
class TopCallersTest {
    private static final String POLICIES = """
            management.endpoints.web.exposure.include: ratelimit
            management.endpoint.ratelimit.access: read-only
            ratelimit.policies:
              api:
                paths: /api/**
                plans: [free, pro]
                limits:
                  short: { rate: 3/h, plans.pro: 50/h }
                  long: 900/day
                  all: { rate: 900/h, key: global }
              keys: { paths: /keys/**, limits.l: { rate: 2/h, key: [header:X-Key, route] } }
            """;

    static class Accounts {
        @Bean
        CallerResolver accounts() {
            return request -> caller(request.getHeader("Account"), request.getHeader("Plan"));
        }

        @Bean
        ReactiveCallerResolver reactiveAccounts() {
            return exchange -> Mono.justOrEmpty(
                    caller(CallersTest.header(exchange, "Account"), CallersTest.header(exchange, "Plan")));
        }

        private static Caller caller(String id, String plan) {
            return id == null ? null : Caller.of("account", id).withPlan(plan);
        }
    }

    @OnBothStacksAndStores
    void anInstanceRanksItsCallersAndKnowsTheirPlans(App.Stack stack, App.On store) {
        try (App app = stack.start(store, POLICIES, Anything.class, Accounts.class)) {
            Activity activity = app.bean(Activity.class);
            app.http.statuses(5, "/api/x", "Account: small");
            app.clock.advance(10_000);
            app.http.statuses(7, "/api/x", "Account: acme", "Plan: Pro");

            Activity.Report report = activity.report(10);
            Activity.OfPolicy api = report.policies().get("api");
            assertThat(lines(api.busiest())).containsExactly("account acme 7", "account small 5");
            assertThat(lines(api.mostRefused())).containsExactly("account small 2");
            assertThat(api.traffic())
                    .hasSize(90)
                    .endsWith(
                            new Activity.Point(Instant.parse("2027-01-15T10:00:00Z"), 3, 2),
                            new Activity.Point(Instant.parse("2027-01-15T10:00:10Z"), 7, 0));
            Caller acme = Caller.of("account", "acme");
            assertThat(api.busiest().callers().get(0).digest())
                    .isEqualTo(app.bean(Overrides.class).digestOf(acme));
            assertThat(activity.lastSeen("API", acme))
                    .contains(new Activity.Seen(acme.withPlan("pro"), app.clock.instant()));
            assertThat(activity.lastSeen("api", Caller.of("account", "small"))).isEmpty();
        }
    }

    @ParameterizedTest
    @EnumSource
    void instancesShareCountsAndNoIds(Deployment.On redis, CapturedOutput log) throws IOException {
        LoggingSystem logging = LoggingSystem.get(getClass().getClassLoader());
        try (Deployment deployment = new Deployment(redis)) {
            App one = deployment.start(App.Stack.MVC, POLICIES, Anything.class, Accounts.class);
            App two = deployment.start(App.Stack.WEBFLUX, POLICIES, Anything.class, Accounts.class);
            logging.setLogLevel("dev.ratelimit", LogLevel.TRACE);
            one.http.statuses(4, "/api/x", "Account: both-corp");
            two.http.statuses(5, "/api/x", "Account: both-corp");
            two.http.statuses(2, "/api/x", "Account: only-two");
            one.http.statuses(3, "/keys/private-path", "X-Key: sk_live_0123456789wxyz");

            await().atMost(Duration.ofSeconds(60)).untilAsserted(() -> {
                Activity.Report atOne = one.bean(Activity.class).report(10);
                Activity.Report atTwo = two.bean(Activity.class).report(10);
                assertThat(lines(atOne.policies().get("api").busiest()))
                        .containsExactly("account both-corp 9", "account ? 2");
                assertThat(lines(atTwo.policies().get("api").busiest()))
                        .containsExactly("account both-corp 9", "account only-two 2");
                assertThat(lines(atOne.policies().get("api").mostRefused())).containsExactly("account both-corp 6");
                assertThat(atOne.policies().get("api").traffic().stream()
                                .mapToLong(Activity.Point::admitted)
                                .sum())
                        .isEqualTo(5);
                assertThat(atTwo.policies()).containsKey("keys");
                assertThat(lines(atTwo.policies().get("keys").busiest())).containsExactly("header+route ? 3");
                assertThat(lines(atOne.policies().get("keys").mostRefused()))
                        .singleElement()
                        .asString()
                        .startsWith("header+route ••••wxyz+GET /");
                assertThat(atOne.instances()).isEqualTo(2);
            });

            String[] ids = {"both-corp", "only-two", "sk_live", "private-path"};
            assertThat(deployment.contents()).contains("header+route").doesNotContain(ids);
            assertThat(log.getAll()).contains("REFUSED").doesNotContain(ids);
            for (App app : List.of(one, two)) {
                assertThat(app.bean(MeterRegistry.class).getMeters().stream()
                                .map(meter -> meter.getId().toString())
                                .collect(joining()))
                        .contains("http.server.requests")
                        .doesNotContain(ids);
            }

            deployment.servers.forEach(RedisProcess::kill);
            Activity.Report alone = one.bean(Activity.class).report(10);
            assertThat(alone.complete()).isFalse();
            assertThat(lines(alone.policies().get("api").busiest())).containsExactly("account both-corp 4");
        } finally {
            logging.setLogLevel("dev.ratelimit", null);
        }
    }

    @OnBothStores
    void aBannedCallerIsNamedAndCountsAsRefused(App.On store) {
        try (App app = App.start(store, POLICIES, Anything.class, Accounts.class)) {
            Activity activity = app.bean(Activity.class);
            Overrides overrides = app.bean(Overrides.class);
            Caller scraper = Caller.of("account", "scraper");

            overrides.set(OverrideChange.ban(app.bean(Policies.class).get("api"), scraper), "ann");
            assertThat(activity.caller(overrides.digestOf(scraper))).contains(scraper);

            assertThat(app.http.statuses(2, "/api/x", "Account: scraper")).doesNotContain(200);
            assertThat(lines(activity.report(10).policies().get("api").mostRefused()))
                    .containsExactly("account scraper 2");
        }
    }

    @Test
    void nothingIsCountedWhereTheEndpointDoesNotExist() {
        try (App app =
                App.start(POLICIES.replace("management.endpoint.ratelimit.access: read-only", ""), Anything.class)) {
            assertThat(app.context.getBeansOfType(Activity.class)).isEmpty();
        }
    }

    private static List<String> lines(Activity.Ranking ranking) {
        return ranking.callers().stream()
                .map(it ->
                        it.kind() + " " + (it.name() == null ? "?" : it.name().id()) + " " + it.count())
                .toList();
    }
}
