package dev.ratelimit.spring;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.Caller;
import dev.ratelimit.PassedThreshold;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.memory.MemoryStore;
import dev.ratelimit.store.Store;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.cloud.context.environment.EnvironmentManager;
import org.springframework.context.event.EventListener;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** Shadow mode, changes without a restart, and what can be watched. */
@ExtendWith(OutputCaptureExtension.class)
class RolloutTest {

    static class Events {

        final List<String> heard = new CopyOnWriteArrayList<>();

        @EventListener
        void refused(RefusalEvent event) {
            heard.add("refused " + event.refusedBy());
            throw new IllegalStateException("A listener's fault is not the request's");
        }

        @EventListener
        void shadow(ShadowRefusalEvent event) {
            heard.add("shadow " + event.usage());
        }

        @EventListener
        void threshold(PassedThreshold event) {
            heard.add(event.percent() + "% " + event.usage().caller().id());
        }
    }

    @OnBothStacksAndStores
    void shadowLimitsReportAndChangeNothing(App.Stack stack, App.On store) {
        try (App app = stack.start(store, """
                ratelimit.policies:
                  trial: { paths: /trial, shadow: true, limits.l: 1/min }
                  api:
                    paths: /api
                    limits:
                      tighter: { rate: 2/min, shadow: true }
                      monthly: { rate: 3/month, thresholds: 60% }
                """, Anything.class, Events.class)) {
            assertThat(Stream.generate(() -> app.http.get("/trial").budget()).limit(2))
                    .containsOnly("200 -/-/-");
            assertThat(Stream.generate(() -> app.http.get("/api").budget()).limit(4))
                    .containsExactly("200 3/2/1432793", "200 3/1/1432793", "200 3/0/1432793", "429 3/0/1432793");

            assertThat(app.bean(Events.class).heard)
                    .containsExactly(
                            "shadow trial.l: 1 of 1",
                            "60% 127.0.0.1",
                            "shadow api.tighter: 2 of 2",
                            "refused api.monthly: 3 of 3");
            MeterRegistry meters = app.bean(MeterRegistry.class);
            assertThat(meters.get("ratelimit.decisions").counters().stream()
                            .filter(counter -> counter.count() > 0)
                            .map(counter ->
                                    counter.getId().getTags().stream()
                                                    .map(tag -> tag.getValue())
                                                    .collect(joining(" ")) + " " + counter.count()))
                    .containsExactlyInAnyOrder(
                            "l admitted trial 1.0",
                            "l shadow_refused trial 1.0",
                            "tighter admitted api 2.0",
                            "tighter shadow_refused api 1.0",
                            "monthly admitted api 3.0",
                            "monthly refused api 1.0");
            assertThat(meters.get("ratelimit.store.latency").timer().count()).isEqualTo(7);
        }
    }

    @RestController
    static class Named {
        @RateLimited("api")
        @GetMapping("/named")
        void named() {}
    }

    @OnBothStacksAndStores
    void aNewSetIsSwappedWholeAndABadOneNotAtAll(App.Stack stack, App.On store) {
        try (App app = stack.start(store, "ratelimit.policies.api.limits.l: 2/min", Named.class, Anything.class)) {
            Policies policies = app.bean(Policies.class);
            app.http.statuses(5, "/named");

            policies.replace("""
                    api: { limits.l: 3 per minute }
                    extra: { paths: [/extra], limits: { l: { rate: 1/min, response.message: "${user.home}" } } }
                    """);
            assertThat(app.http.statuses(2, "/named")).containsExactly(200, 429);
            assertThat(app.http.statuses(2, "/extra")).containsExactly(200, 429);
            assertThat(app.http.get("/extra").body()).contains("${user.home}");

            Map.of(
                            "api: { limits.l: { rate: 9/min, kye: ip } }",
                                    "ratelimit.policies.api.limits.l.kye: there is no setting 'kye'",
                            "other: { limits.l: 9/min }", "there is no policy 'api'",
                            "api: { limits.l: 9/min }\nb: { limits.l: { rate: 1/s, key: 'bean:x' } }",
                                    "KeyResolver bean is named 'x'",
                            "api: [", "not valid YAML",
                            "api: {}", "ratelimit.policies.api",
                            "api: !!java.net.URL [x]", "not valid YAML",
                            "{}", "there is no policy 'api'",
                            " ", "For no policies")
                    .forEach((yaml, message) -> assertThatThrownBy(() -> policies.replace(yaml))
                            .isInstanceOf(RateLimitConfigurationException.class)
                            .hasMessageContaining(message));
            assertThat(app.http.get("/named").budget()).isEqualTo("429 3/0/60");
            assertThat(policies.get("API").limit("l").rate()).hasToString("3 per minute");

            policies.replace("ratelimit: { policies: { api: { limits.l: 4/min } } }");
            assertThat(policies.get("api").limit("l").rate()).hasToString("4 per minute");
            policies.replace("{\"api\": {\"limits\": {\"l\": {\"rate\": \"5/min\"}}}}");
            assertThat(List.of(
                            app.http.get("/named").budget(),
                            app.http.get("/extra").budget()))
                    .containsExactly("200 5/1/60", "200 -/-/-");
        }
    }

    @OnBothStacks
    void aSpringCloudRefreshReloads(App.Stack stack, CapturedOutput log) {
        try (App app = stack.start("ratelimit.policies.api.limits.l.rate: 2/min", Named.class)) {
            EnvironmentManager environment = new EnvironmentManager(app.context.getEnvironment());
            environment.setApplicationEventPublisher(app.context);
            app.http.get("/named");

            environment.setProperty("ratelimit.policies.api.limits.l.rate", "9/min");
            assertThat(app.http.get("/named").budget()).isEqualTo("200 9/7/60");

            environment.setProperty("ratelimit.policies.api.limits.l.rate", "9/m");
            assertThat(app.http.get("/named").budget()).isEqualTo("200 9/6/60");
            assertThat(log.getOut()).contains("the old ones stay", "'min' or 'month'");
        }
    }

    @OnBothStacks
    void oneSwitchTurnsEverythingOff(App.Stack stack) {
        try (App app = stack.start(App.On.AS_CONFIGURED, """
                ratelimit: { enabled: false, redis.url: "redis://127.0.0.1:%d", policies.api.limits.l: 0/month }
                """.formatted(RedisProcess.freePort()), Named.class)) {
            assertThat(app.http.get("/named").budget()).isEqualTo("200 -/-/-");
            assertThat(app.bean(RateLimiter.class)
                            .tryAcquire(app.bean(Policies.class).get("api"), Caller.of("job", "1"))
                            .admitted())
                    .isTrue();
            assertThat(app.bean(Store.class)).isInstanceOf(MemoryStore.class);
        }
    }
}
