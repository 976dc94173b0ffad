package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Usage;
import dev.ratelimit.fixtures.Race;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.store.Store;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.annotation.Bean;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** The manual's background job, through each door, on two instances and Redis's own clock. */
class FairWaitingTest {

    private static final int CALLS = Integer.getInteger("calls", 40);
    private static final int THREADS = 16;

    /** The recipe's rate, and what it promises the vendor. */
    private static final int PER_SECOND = 9, VENDORS_LIMIT = 10;

    private final String recipe = Manual.yaml("methods.md", "limits.provider") + Worker.sharing(RedisProcess.shared());
    private final Vendor vendor = new Vendor();

    static class Observed {

        final AtomicInteger storeCalls = new AtomicInteger();

        /** By Redis's clock, which is this machine's. */
        final List<Long> admissions = new CopyOnWriteArrayList<>();

        @Bean
        RateLimiter limiter(Store store) {
            return new RateLimiter(
                    operations -> {
                        storeCalls.incrementAndGet();
                        return store.apply(operations);
                    },
                    decision -> {
                        Usage usage = decision.usages().get(0);
                        admissions.add(usage.resetAt()
                                .orElseThrow()
                                .minus(usage.resetAfter().orElseThrow())
                                .toEpochMilli());
                    });
        }
    }

    static class Mailer {
        @RateLimited("mail")
        void send(Runnable work) {
            work.run();
        }
    }

    @RestController
    static class Endpoints {
        final List<Long> arrivals = new CopyOnWriteArrayList<>();

        @GetMapping("/mail")
        void mail() {
            arrivals.add(System.currentTimeMillis());
        }

        @GetMapping("/other")
        void other() {}
    }

    @AfterEach
    void stop() {
        vendor.close();
    }

    @ParameterizedTest
    @ValueSource(strings = {"annotation", "REST_CLIENT", "WEB_CLIENT"})
    void aJobKeepsToTheVendorsRate(String door) {
        try (Worker one = Worker.start(App.On.AS_CONFIGURED, recipe, Observed.class, Mailer.class);
                Worker other = Worker.start(App.On.AS_CONFIGURED, recipe, Observed.class, Mailer.class);
                Worker unlimited = Worker.start("ratelimit.enabled: false")) {
            OutgoingCallsTest.Client client =
                    OutgoingCallsTest.Client.valueOf(door.equals("annotation") ? "REST_CLIENT" : door);
            OutgoingCallsTest.Calls plain = client.of(unlimited, "mail", vendor.url());
            plain.ask("");
            vendor.arrivals.clear();
            Function<Worker, Runnable> calls = worker -> {
                OutgoingCallsTest.Calls limited = client.of(worker, "mail", vendor.url());
                return door.equals("annotation")
                        ? () -> worker.bean(Mailer.class).send(() -> plain.ask(""))
                        : () -> limited.ask("");
            };

            long longest = longestWait(List.of(calls.apply(one), calls.apply(other)));

            check(door, longest, vendor.arrivals, List.of(one.bean(Observed.class), other.bean(Observed.class)));
        }
    }

    @Test
    void soDoesAPathWithAWait() {
        String yaml = recipe + "ratelimit.policies.mail.paths: /mail";
        try (App one = App.start(App.On.AS_CONFIGURED, yaml, Observed.class, Endpoints.class);
                App other = App.start(App.On.AS_CONFIGURED, yaml, Observed.class, Endpoints.class)) {
            List<App> apps = List.of(one, other);
            apps.forEach(app -> app.http.get("/other"));

            long longest = longestWait(apps.stream()
                    .<Runnable>map(app ->
                            () -> assertThat(app.http.get("/mail").status()).isEqualTo(200))
                    .toList());

            check(
                    "path",
                    longest,
                    apps.stream()
                            .flatMap(app -> app.bean(Endpoints.class).arrivals.stream())
                            .toList(),
                    apps.stream().map(app -> app.bean(Observed.class)).toList());
        }
    }

    @ParameterizedTest
    @CsvSource({"200, 96", "48, 24"})
    void aFloodOfWaitersLeavesThreadsForOtherRequests(int threads, int waiting) {
        String yaml = "server.tomcat.threads.max: " + threads
                + "\nratelimit.policies.mail: { paths: /mail, max-wait: 1h, limits.l: { rate: 1/5s, burst: 1 } }";
        try (App app = App.start(yaml, Endpoints.class)) {
            HttpClient client = HttpClient.newHttpClient();
            HttpRequest request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + app.http.port() + "/mail"))
                    .build();

            List<CompletableFuture<HttpResponse<Void>>> flood = Stream.generate(
                            () -> client.sendAsync(request, HttpResponse.BodyHandlers.discarding()))
                    .limit(250)
                    .toList();

            await().atMost(Duration.ofSeconds(60))
                    .until(() ->
                            flood.stream().filter(answer -> !answer.isDone()).count() <= waiting);
            assertThat(app.http.get("/other").status()).isEqualTo(200);
            assertThat(flood.stream()
                            .filter(CompletableFuture::isDone)
                            .map(answer -> answer.join().statusCode()))
                    .containsOnly(200, 429)
                    .containsOnlyOnce(200);
            await().pollInterval(Duration.ofMillis(10))
                    .atMost(Duration.ofSeconds(60))
                    .until(() -> {
                        app.clock.advance(5_000);
                        app.bean(RateLimiter.class)
                                .reset(app.bean(Policies.class).get("mail"), Caller.of("ip", "127.0.0.1"));
                        return flood.stream().allMatch(CompletableFuture::isDone);
                    });
        }
    }

    /** In milliseconds. Half of the threads call each instance. */
    private static long longestWait(List<Runnable> instances) {
        AtomicInteger left = new AtomicInteger(CALLS);
        return Collections.max(Race.run(THREADS, THREADS, thread -> {
            long longest = 0;
            while (left.getAndDecrement() > 0) {
                long start = System.nanoTime();
                instances.get(thread % 2).run();
                longest = Math.max(longest, (System.nanoTime() - start) / 1_000_000);
            }
            return longest;
        }));
    }

    /** A busy machine delays calls, so each bound gives way by as much as the delays were seen to differ. */
    private static void check(String door, long longestWait, List<Long> arrived, List<Observed> instances) {
        List<Long> arrivals = arrived.stream().sorted().toList();
        List<Long> admissions = instances.stream()
                .flatMap(it -> it.admissions.stream())
                .sorted()
                .toList();
        assertThat(arrivals).hasSize(CALLS).hasSameSizeAs(admissions);
        LongSummaryStatistics delays = IntStream.range(0, CALLS)
                .mapToLong(i -> arrivals.get(i) - admissions.get(i))
                .summaryStatistics();
        long jitter = delays.getMax() - delays.getMin();
        long shortestOverLimit = IntStream.range(VENDORS_LIMIT, CALLS)
                .mapToLong(i -> arrivals.get(i) - arrivals.get(i - VENDORS_LIMIT))
                .min()
                .orElseThrow();
        double storeCalls =
                instances.stream().mapToInt(it -> it.storeCalls.get()).sum() / (double) CALLS;
        long fair = THREADS * 1000 / PER_SECOND;
        System.out.printf(
                "MEASURED %s: %.2f store calls each, longest wait %d ms (fair %d), 11 arrivals in %d ms, jitter %d ms%n",
                door, storeCalls, longestWait, fair, shortestOverLimit, jitter);

        assertThat(shortestOverLimit).isGreaterThanOrEqualTo(VENDORS_LIMIT * 1000 / PER_SECOND - jitter - 2);
        assertThat(storeCalls).isLessThanOrEqualTo(2);
        assertThat(longestWait).isLessThanOrEqualTo(fair * 3 / 2 + 2 * delays.getMax());
    }
}
