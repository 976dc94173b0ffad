package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.RedisProcess;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.ModelAttribute;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** Faults that users of other rate limiters have reported, as a client of either web stack would see them. */
class HazardsTest {

    private static final String POLICIES = """
            wide:    { paths: /shared/**, limits.l: 1000/min }
            narrow:  { paths: /shared/narrow, limits.l: 12/min }
            both:    { paths: /both, limits: { minute: 2/min, day: { rate: 100/day, key: ip } } }
            changed: { paths: /changed, limits.l: 10/min }
            bucket:  { paths: /bucket, plans: [anonymous], limits.l: { rate: 1/15s, burst: 3 } }
            monthly: { paths: /monthly, limits.l: 1/month }
            """;

    record SignIn(String user) {}

    @RestController
    static class Handlers {

        final AtomicInteger calls = new AtomicInteger();

        @RateLimited(rate = "10/min")
        @GetMapping("/later")
        CompletableFuture<Integer> later() {
            return CompletableFuture.supplyAsync(calls::incrementAndGet);
        }

        @RateLimited(rate = "10/min")
        @GetMapping("/throws")
        void fails() {
            throw new IllegalStateException("call " + calls.incrementAndGet());
        }

        @RateLimited(rate = "9/min", key = "param:user")
        @PostMapping("/sign-in")
        String signIn(@ModelAttribute SignIn form) {
            return "user " + form.user();
        }
    }

    @OnBothStacks
    void aHandlerThatIsLateOrThrowsIsChargedOnceAndAFieldIsOneKeyInEveryForm(App.Stack stack) {
        try (App app = stack.start("", Handlers.class)) {
            Map.of("/later", 200, "/throws", 500)
                    .forEach((path, status) -> assertThat(
                                    Stream.generate(() -> app.http.get(path).budget())
                                            .limit(11))
                            .startsWith(status + " 10/9/60")
                            .endsWith(status + " 10/0/60", "429 10/0/60"));
            assertThat(app.bean(Handlers.class).calls).hasValue(20);

            String multipart = "Content-Type: multipart/form-data; boundary=b";
            String part = "--b\r\nContent-Disposition: form-data; name=\"user\"\r\n\r\nA@x.test\r\n--b--\r\n";
            assertThat(Stream.of(
                            app.http.form("/sign-in", "user=a@x.test"),
                            app.http.chunkedForm("/sign-in", "pad=" + "x".repeat(100_000) + "&user=+A@X.test"),
                            app.http.send("POST", "/sign-in", part, multipart),
                            app.http.form("/sign-in", ""),
                            app.http.chunkedForm("/sign-in", "")))
                    .extracting(answer -> answer.budget() + " " + answer.body())
                    .containsExactly(
                            "200 9/8/60 user a@x.test",
                            "200 9/7/60 user  A@X.test",
                            "200 9/6/60 user A@x.test",
                            "200 9/8/60 user null",
                            "200 9/7/60 user null");
            assertThat(app.http
                            .send("POST", "/sign-in", "--b\r\nbroken", multipart)
                            .budget())
                    .endsWith(" 9/6/60");
        }
    }

    @OnBothStacksAndStores
    void limitsKeepTheirOwnCountsThroughChangesAndTime(App.Stack stack, App.On store) {
        try (App app = stack.start(store, "ratelimit.policies:\n" + POLICIES.indent(2), Anything.class)) {
            app.http.statuses(13, "/shared/wide");
            assertThat(app.http.get("/shared/narrow").budget()).isEqualTo("200 12/11/60");

            app.http.statuses(10, "/both");
            assertThat(app.bean(RateLimiter.class)
                            .usage(app.bean(Policies.class).get("both"), Caller.of("ip", "127.0.0.1"))
                            .usage("day")
                            .remaining())
                    .hasValue(98);

            app.http.statuses(30, "/changed");
            app.bean(Policies.class).replace(POLICIES.replace("10/min", "20/min"));
            assertThat(app.http.statuses(15, "/changed"))
                    .filteredOn(status -> status == 200)
                    .hasSize(10);

            app.http.statuses(3, "/bucket");
            app.clock.advance(10_000);
            assertThat(app.http.get("/bucket").status()).isEqualTo(429);
            app.clock.advance(-60_000);
            assertThat(app.http.get("/bucket").status()).isEqualTo(429);

            assertThat(Stream.of("2028-02-01T00:00:00Z", "2028-02-29T23:59:59Z", "2028-03-01T00:00:00Z")
                            .peek(app.clock::set)
                            .map(time -> app.http.get("/monthly").status()))
                    .containsExactly(200, 429, 200);
        }
    }

    @OnBothStacks
    void redisMayBeAwayAtTheStartForgetItsScriptsAndStall(App.Stack stack) {
        try (RedisProcess redis = RedisProcess.start()) {
            redis.kill();
            try (App app = stack.start(App.On.AS_CONFIGURED, """
                    ratelimit.redis: { url: "%s", timeout: 2s }
                    ratelimit.policies.p: { paths: /**, limits.l: { rate: 3/h, key: "header:Key" } }
                    """.formatted(redis.url()), Anything.class)) {
                assertThat(app.http.get("/x", "Key: early").budget()).isEqualTo("200 -/-/-");
                redis.launch();
                await().until(() -> app.http.get("/x", "Key: early").header("RateLimit-Limit") != null);

                app.http.get("/x", "Key: }a{");
                redis.admin().scriptFlush();
                assertThat(app.http.get("/x", "Key: }a{").budget()).startsWith("200 3/1/");

                redis.pause();
                assertThat(app.http.statuses(30, "/x", "Key: }a{"))
                        .startsWith(200, 429)
                        .endsWith(429);
                redis.resume();
            }
        }
    }
}
