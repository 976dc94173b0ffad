package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.fixtures.Race;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import org.springframework.context.annotation.Bean;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Mono;

/** Costs, and refunds by outcome. */
class ChargingTest {

    @RestController
    static class Work {

        final Queue<CompletableFuture<ResponseEntity<Void>>> waiting = new ConcurrentLinkedQueue<>();

        @Bean("rows")
        @App.WebFlux
        ReactiveCostResolver reactiveRows() {
            return exchange -> Mono.justOrEmpty(
                            exchange.getRequest().getQueryParams().getFirst("rows"))
                    .map(Long::valueOf);
        }

        @Bean
        @App.Mvc
        CostResolver rows() {
            return request -> Long.parseLong(request.getParameter("rows"));
        }

        @RateLimited(value = "units", cost = 2, costResolver = "rows")
        @GetMapping("/export")
        void export() {}

        @GetMapping("/work/throws")
        void fails() {
            throw new IllegalStateException();
        }

        @GetMapping("/work/later")
        CompletableFuture<ResponseEntity<Void>> later() {
            CompletableFuture<ResponseEntity<Void>> result = new CompletableFuture<>();
            waiting.add(result);
            return result;
        }
    }

    private static final String POLICIES = """
            ratelimit.policies:
              units: { paths: /list, cost: 3, limits.l: 100/min }
              work:
                paths: /work/**
                refund-on: [5XX, 404]
                limits:
                  quota: { rate: 3/h, algorithm: fixed-window }
                  guard: { rate: 50/h, refund-on: [] }
            """;

    @OnBothStacksAndStores
    void aCostComesFromThePolicyTheAnnotationOrTheRequest(App.Stack stack, App.On store) {
        try (App app = stack.start(store, POLICIES, Work.class, Anything.class)) {
            assertThat(Stream.of(
                                    "/list",
                                    "/export?rows=40",
                                    "/export?rows=0",
                                    "/export?rows=-9",
                                    "/export?rows=x",
                                    "/export?rows=52",
                                    "/export?rows=" + Long.MAX_VALUE)
                            .map(path -> app.http.get(path).budget()))
                    .containsExactly(
                            "200 100/97/60",
                            "200 100/57/60",
                            "200 100/55/60",
                            "200 100/53/60",
                            "200 100/51/60",
                            "429 100/51/60",
                            "429 100/51/-");
        }
    }

    @OnBothStacksAndStores
    void theNamedOutcomesGiveBackTheRefundableLimits(App.Stack stack, App.On store) {
        try (App app = stack.start(store, POLICIES, Work.class, Anything.class)) {
            for (String path : List.of("/work/x?status=503", "/work/throws", "/work/x?status=404")) {
                assertThat(app.http.get(path).budget()).endsWith(" 3/2/3600");
                await().pollDelay(Duration.ZERO).until(() -> app.used("work", "quota") == 0);
            }

            assertThat(app.http.statuses(4, "/work/x?status=400")).containsExactly(400, 400, 400, 429);
            assertThat(app.used("work", "guard")).isEqualTo(6);
        }
    }

    @OnBothStacksAndStores
    void anAsynchronousRequestHoldsItsPlaceUntilItEnds(App.Stack stack, App.On store) {
        try (App app = stack.start(store, POLICIES, Work.class, Anything.class)) {
            Queue<CompletableFuture<ResponseEntity<Void>>> waiting = app.bean(Work.class).waiting;
            CompletableFuture<List<Integer>> three = CompletableFuture.supplyAsync(
                    () -> Race.run(3, 3, i -> app.http.get("/work/later").status()));
            await().until(() -> waiting.size() == 3);
            assertThat(app.http.get("/work/x").status()).isEqualTo(429);

            waiting.remove().complete(ResponseEntity.ok().build());
            waiting.remove().completeExceptionally(new IllegalStateException());
            await().until(() -> app.used("work", "quota") == 2);

            app.clock.advance(3_600_000);
            app.http.get("/work/x");
            waiting.remove().complete(ResponseEntity.status(502).build());
            assertThat(three.join()).containsExactlyInAnyOrder(200, 500, 502);
            await().during(Duration.ofMillis(200)).until(() -> app.used("work", "quota") == 1);
        }
    }
}
