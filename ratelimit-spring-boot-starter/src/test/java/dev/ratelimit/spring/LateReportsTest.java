package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import jakarta.servlet.Filter;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.springframework.context.annotation.Bean;
import org.springframework.core.annotation.Order;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Mono;

/** A filter that is still at work when the client has its answer. */
class LateReportsTest {

    @RestController
    static class Api {
        final CompletableFuture<Void> mayReport = new CompletableFuture<>();
        private final AtomicReference<Costs> costs = new AtomicReference<>();

        @GetMapping("/answer")
        String answer(Costs requestCosts) {
            costs.set(requestCosts);
            return "whole";
        }

        @Bean
        @App.Mvc
        @Order(0)
        Filter reporter() {
            return (request, response, chain) -> {
                chain.doFilter(request, response);
                mayReport.join();
                costs.get().report("tokens", 3);
            };
        }

        @Bean
        @App.WebFlux
        @Order(0)
        WebFilter reactiveReporter() {
            return (exchange, chain) -> chain.filter(exchange)
                    .then(Mono.fromFuture(mayReport, true))
                    .doOnSuccess(done -> costs.get().report("tokens", 3));
        }
    }

    @OnBothStacksAndStores
    void theSlotIsFreeAtOnceAndTheReportStillLowersTheReservation(App.Stack stack, App.On store) {
        String yaml = """
                ratelimit.policies.p:
                  paths: /answer
                  units.tokens.cost: 50
                  limits: { slots.concurrent: 1, tokens: { rate: 99/h, unit: tokens } }
                """;
        try (App app = stack.start(store, yaml, Api.class)) {
            assertThat(app.http.get("/answer").body()).isEqualTo("whole");
            long slots = app.used("p", "slots");
            long reserved = app.used("p", "tokens");
            app.bean(Api.class).mayReport.complete(null);

            assertThat(slots).isZero();
            assertThat(reserved).isEqualTo(50);
            await().until(() -> app.used("p", "tokens") == 3);
        }
    }
}
