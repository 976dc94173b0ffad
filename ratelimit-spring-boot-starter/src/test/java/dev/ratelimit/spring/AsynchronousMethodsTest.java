package dev.ratelimit.spring;

import static dev.ratelimit.spring.Worker.outcomes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.fixtures.Race;
import java.io.IOException;
import java.security.Principal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Flow;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.springframework.security.authentication.TestingAuthenticationToken;
import org.springframework.security.core.context.ReactiveSecurityContextHolder;
import org.springframework.security.core.context.SecurityContextHolder;
import reactor.adapter.JdkFlowAdapter;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.util.context.Context;

/** Methods that return a publisher or a future. */
class AsynchronousMethodsTest {

    private static final Duration SOON = Duration.ofSeconds(20);

    private static final String POLICIES = """
            ratelimit.policies:
              calls: { limits.minute: 2/min }
              patient: { max-wait: 5m, limits.minute: 1/min }
              chat:
                refund-on: 5xx
                units.tokens.default-cost: 100
                limits:
                  tokens: { rate: 1000k/min, unit: tokens }
                  slots: { concurrent: 1 }
            """;

    record Chunk(Total total) {}

    record Total(int tokens) {}

    static class Model {

        @RateLimited("calls")
        <T> Mono<T> mono(Supplier<Mono<T>> work) {
            return work.get();
        }

        @RateLimited("calls")
        Flow.Publisher<Integer> jdkFlow() {
            return JdkFlowAdapter.publisherToFlowPublisher(Flux.just(1, 2));
        }

        @RateLimited("calls")
        CompletionStage<String> stage() throws IOException {
            throw new IOException("from the work");
        }

        @RateLimited("patient")
        Mono<String> patientMono() {
            return Mono.just(user());
        }

        @RateLimited("patient")
        CompletableFuture<String> patientFuture() {
            return CompletableFuture.completedFuture(user());
        }

        @RateLimited(value = "chat", unit = "tokens", finalCost = "#result.total.tokens")
        Flux<Chunk> stream(Flux<Chunk> chunks) {
            return chunks;
        }

        @RateLimited(value = "chat", unit = "tokens", finalCost = "#result.tokens")
        CompletableFuture<Total> future(CompletableFuture<Total> work) {
            return work;
        }

        @RateLimited("chat")
        Mono<Void> reporting(Costs costs) {
            return Mono.fromRunnable(() -> costs.add("tokens", 5));
        }

        private static String user() {
            return Optional.ofNullable(SecurityContextHolder.getContext().getAuthentication())
                    .map(Principal::getName)
                    .orElse("nobody");
        }
    }

    @OnBothStores
    void eachSubscriptionIsChargedAndARefusedOneRunsNothing(App.On store) {
        try (Worker worker = Worker.start(store, POLICIES, Model.class)) {
            AtomicInteger runs = new AtomicInteger();

            Mono<Object> failing = worker.bean(Model.class).mono(() -> {
                runs.incrementAndGet();
                return Mono.error(new IOException());
            });
            assertThat(worker.used("calls", "minute") + runs.get()).isZero();

            assertThat(outcomes(1, () -> failing.retry(5).block())).isEqualTo("-");
            assertThat(runs).hasValue(2);
        }
    }

    @Test
    void anyPublisherThatSpringKnowsIsLimited() {
        try (Worker worker = Worker.start(POLICIES, Model.class)) {
            Flux<Integer> items =
                    JdkFlowAdapter.flowPublisherToFlux(worker.bean(Model.class).jdkFlow());

            assertThat(outcomes(3, () -> assertThat(items.collectList().block()).containsExactly(1, 2)))
                    .isEqualTo("++-");
        }
    }

    @OnBothStores
    void aFutureFailsWithTheMethodsExceptionOrTheRefusal(App.On store) throws IOException {
        try (Worker worker = Worker.start(store, POLICIES, Model.class)) {
            List<Class<?>> failures = new ArrayList<>();
            for (int i = 0; i < 3; i++) {
                failures.add(worker.bean(Model.class)
                        .stage()
                        .handle((value, failure) -> failure.getClass())
                        .toCompletableFuture()
                        .join());
            }

            assertThat(failures)
                    .containsExactly(IOException.class, IOException.class, RateLimitExceededException.class);
        }
    }

    @OnBothStores
    void aWaiterHoldsNoThreadAndKeepsItsSecurityContext(App.On store) {
        try (Worker worker = Worker.start(store, POLICIES, Model.class)) {
            Model model = worker.bean(Model.class);
            SecurityContextHolder.getContext().setAuthentication(new TestingAuthenticationToken("ann", "", "USER"));
            assertThat(model.patientFuture().join()).isEqualTo("ann");

            for (Supplier<CompletableFuture<String>> call : List.<Supplier<CompletableFuture<String>>>of(
                    model::patientFuture, () -> model.patientMono().toFuture())) {
                CompletableFuture<String> waiting = call.get();
                await().during(Duration.ofMillis(200)).until(() -> !waiting.isDone());
                worker.clock.advance(60_000);

                assertThat(waiting).succeedsWithin(SOON).isEqualTo("ann");
                assertThat(worker.used("patient", "minute", Caller.of("user", "ann")))
                        .isOne();
            }
        } finally {
            SecurityContextHolder.clearContext();
        }
    }

    @OnBothStores
    void aCancelledWaiterSpendsNothing(App.On store) {
        try (Worker worker = Worker.start(store, POLICIES, Model.class)) {
            Model model = worker.bean(Model.class);
            model.patientMono().block();

            model.patientMono().subscribe().dispose();
            model.patientFuture().cancel(true);
            assertThat(model.patientFuture().orTimeout(50, TimeUnit.MILLISECONDS))
                    .failsWithin(SOON);
            worker.clock.advance(60_000);

            await().during(Duration.ofMillis(400)).until(() -> worker.used("patient", "minute") == 0);
        }
    }

    @Test
    void theSubscribersPrincipalIsTheCaller() {
        try (Worker worker = Worker.start(POLICIES, Model.class)) {
            Mono<Object> call = worker.bean(Model.class).mono(Mono::empty);

            for (String name : List.of("ann", "bob")) {
                Context user = ReactiveSecurityContextHolder.withAuthentication(
                        new TestingAuthenticationToken(name, "", "USER"));
                assertThat(outcomes(3, () -> call.contextWrite(user).block())).isEqualTo("++-");
            }
        }
    }

    @OnBothStores
    void aStreamIsSettledHoweverItEnds(App.On store) {
        try (Worker worker = Worker.start(store, POLICIES, Model.class)) {
            Model model = worker.bean(Model.class);
            Flux<Chunk> chunks = Flux.just(new Chunk(new Total(3)), new Chunk(new Total(7)), new Chunk(null));

            assertThat(model.stream(chunks).repeat(1).count().block()).isEqualTo(6);
            assertThat(state(worker)).containsExactly(14L, 0L);

            model.stream(Flux.error(new IOException())).onErrorComplete().blockLast();
            assertThat(state(worker)).containsExactly(14L, 0L);
            model.stream(chunks.concatWith(Mono.error(new IOException())))
                    .onErrorComplete()
                    .blockLast();
            assertThat(state(worker)).containsExactly(21L, 0L);

            AtomicInteger seen = new AtomicInteger();
            Disposable endless =
                    model.stream(chunks.concatWith(Mono.never())).subscribe(chunk -> seen.incrementAndGet());
            await().until(() -> seen.get() == 3);
            assertThat(state(worker)).containsExactly(121L, 1L);
            endless.dispose();
            await().untilAsserted(() -> assertThat(state(worker)).containsExactly(28L, 0L));

            model.reporting(Costs.NONE).repeat(1).blockLast();
            assertThat(state(worker)).containsExactly(38L, 0L);
        }
    }

    @OnBothStores
    void aFutureIsSettledHoweverItEnds(App.On store) {
        try (Worker worker = Worker.start(store, POLICIES, Model.class)) {
            Model model = worker.bean(Model.class);

            model.future(CompletableFuture.completedFuture(new Total(7))).join();
            assertThat(model.future(CompletableFuture.failedFuture(new IOException())))
                    .failsWithin(SOON);
            assertThat(state(worker)).containsExactly(7L, 0L);

            CompletableFuture<Total> work = new CompletableFuture<>();
            CompletableFuture<Total> result = model.future(work);
            await().until(() -> work.getNumberOfDependents() > 0);
            assertThat(state(worker)).containsExactly(107L, 1L);
            result.cancel(true);
            await().untilAsserted(() -> assertThat(state(worker)).containsExactly(107L, 0L));
            assertThat(work).isCancelled();
        }
    }

    @Test
    void noSlotLeaksWhenACancellationRacesWithTheDecision() {
        try (Worker worker =
                Worker.start(App.On.REDIS, POLICIES.replace("concurrent: 1", "concurrent: 500"), Model.class)) {
            Model model = worker.bean(Model.class);

            Race.run(4, 400, i -> {
                Future<?> call = i % 2 == 0
                        ? model.future(new CompletableFuture<>())
                        : model.stream(Flux.never()).then().toFuture();
                // After no round trip, one or two: before the decision, beside it, or after it.
                for (int trips = i % 3; trips > 0; trips--) {
                    worker.used("chat", "slots");
                }
                return call.cancel(true);
            });

            await().during(Duration.ofMillis(300)).until(() -> worker.used("chat", "slots") == 0);
            assertThat(worker.used("chat", "tokens")).isPositive();
        }
    }

    private static List<Long> state(Worker worker) {
        return List.of(worker.used("chat", "tokens"), worker.used("chat", "slots"));
    }
}
