package dev.ratelimit.spring;

import static dev.ratelimit.spring.Worker.outcomes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.fixtures.LogCapture;
import dev.ratelimit.fixtures.Race;
import java.security.Principal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.context.ApplicationListener;
import org.springframework.security.authentication.TestingAuthenticationToken;
import org.springframework.security.core.context.SecurityContextHolder;

/** What a limited method counts, and by what. */
class MethodsTest {

    private static final String POLICIES = """
            ratelimit.policies:
              sms:
                plans: [free, pro]
                limits.minute: { rate: 2/min, plans.pro: 4/min }
              skipping: { on-missing-key: skip, limits: { each: 1/min, all: { rate: 3/min, key: global } } }
              strict: { on-missing-key: refuse, limits.each: 1/min }
              chat:
                refund-on: 5xx
                units.tokens.default-cost: 100
                limits:
                  tokens: { rate: 1000/min, unit: tokens }
                  time: { rate: 60k/min, unit: milliseconds }
                  slots: { concurrent: 2 }
            """;

    record Message(String tenantId, String model) {}

    record Answer(long tokens) {}

    static class Sender {

        final AtomicInteger runs = new AtomicInteger();

        int runs() {
            return runs.get();
        }

        @RateLimited(value = "sms", key = "#message.tenantId")
        void send(Message message) {
            runs.incrementAndGet();
        }

        @RateLimited(value = "sms", key = "#caller")
        void sendAs(Caller caller) {}

        @RateLimited(value = "skipping", key = "#p0")
        void skipping(String tenant) {}

        @RateLimited(value = "strict", key = "#tenant")
        void strict(Optional<String> tenant) {}

        @RateLimited(rate = "1/min", key = "{#message.tenantId, #message.model}")
        void combined(Message message) {}

        @RateLimited(rate = "1/min", key = "[caller, #model]")
        void perModel(Principal user, String model) {}

        @RateLimited(rate = "1/min", key = "#anything")
        void untyped(Object anything) {}

        @RateLimited(rate = "1/min", key = "#text.substring(5)")
        void failing(String text) {}

        @RateLimited(rate = "10/min", costFrom = "#batch.size()")
        void batch(List<String> batch) {}

        @RateLimited(rate = "10/min", costFrom = "#text.substring(1).length() / 4.0")
        void text(String text) {}

        @RateLimited(rate = "1/min")
        void unkeyed() {}

        @RateLimited(rate = "1/min")
        void of(Principal user) {}

        @RateLimited(rate = "1/min", shadow = true)
        void trial() {}

        @RateLimited(value = "chat", unit = "tokens", costFrom = "#most", finalCost = "#result.tokens")
        Answer chat(Long most, Supplier<Answer> work) {
            return work.get();
        }

        @RateLimited("chat")
        void reporting(Costs costs) {
            costs.add("tokens", 3);
            costs.add("tokens", 4);
        }

        @RateLimited(rate = "1/min", maxWait = "5m")
        void patient() {}

        @RateLimited(value = "sms", maxWait = "5m")
        void interruptible() throws InterruptedException {}
    }

    @OnBothStores
    void eachKeyHasItsAllowanceAndARefusedCallDoesNotRun(App.On store) {
        try (Worker worker = Worker.start(store, POLICIES, Sender.class)) {
            Sender sender = worker.bean(Sender.class);

            assertThat(outcomes(3, () -> sender.send(new Message("a", "")))).isEqualTo("++-");
            assertThat(outcomes(3, () -> sender.send(new Message("b", "")))).isEqualTo("++-");
            assertThat(sender.runs()).isEqualTo(4);
            assertThat(worker.used("sms", "minute", Caller.of("key", "a"))).isEqualTo(2);

            worker.clock.advance(45_000);
            assertThatExceptionOfType(RateLimitExceededException.class)
                    .isThrownBy(() -> sender.send(new Message("a", "")))
                    .satisfies(e -> assertThat(e.retryAfter()).contains(Duration.ofSeconds(15)));
            worker.clock.advance(15_000);
            assertThat(outcomes(3, () -> sender.send(new Message("a", "")))).isEqualTo("++-");
        }
    }

    @Test
    void aCallerBringsItsPlanAndNewPoliciesApplyAtOnce() {
        try (Worker worker = Worker.start(POLICIES, Sender.class)) {
            Runnable call = () ->
                    worker.bean(Sender.class).sendAs(Caller.of("tenant", "a").withPlan("pro"));

            assertThat(outcomes(5, call)).isEqualTo("++++-");

            worker.bean(Policies.class)
                    .replace(POLICIES.replace("ratelimit.policies:", "").replace("4/min", "6/min"));
            assertThat(outcomes(3, call)).isEqualTo("++-");
        }
    }

    @Test
    void aMissingKeyFollowsEachLimitsRule() {
        try (Worker worker = Worker.start(POLICIES, Sender.class)) {
            Sender sender = worker.bean(Sender.class);

            assertThat(outcomes(1, () -> sender.send(new Message(null, "")))
                            + outcomes(1, () -> sender.send(new Message(" ", "")))
                            + outcomes(1, () -> sender.send(null)))
                    .isEqualTo("++-");
            assertThat(outcomes(4, () -> sender.skipping(null))).isEqualTo("+++-");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> sender.strict(Optional.empty()))
                    .withMessageContaining("lacks the key");
            assertThat(outcomes(2, () -> sender.strict(Optional.of("a")))).isEqualTo("+-");
        }
    }

    @Test
    void combinationsCountApartAndNeverRunTogether() {
        try (Worker worker = Worker.start(POLICIES, Sender.class)) {
            Sender sender = worker.bean(Sender.class);

            assertThat(Stream.of(
                            new Message("a", "bc"),
                            new Message("ab", "c"),
                            new Message("a", null),
                            new Message("b", null),
                            new Message(null, "a")))
                    .allSatisfy(message -> assertThat(outcomes(2, () -> sender.combined(message)))
                            .isEqualTo("+-"));
            assertThat(Stream.of("ann small", "ann large", "bob small").map(text -> text.split(" ", -1)))
                    .allSatisfy(call -> assertThat(outcomes(2, () -> sender.perModel(() -> call[0], call[1])))
                            .isEqualTo("+-"));
        }
    }

    @Test
    void aKeyThatFailsOrIsNoIdFreesNoCallAndIsNotLogged() {
        try (Worker worker = Worker.start(POLICIES, Sender.class);
                LogCapture log = new LogCapture()) {
            Sender sender = worker.bean(Sender.class);

            assertThat(outcomes(2, () -> sender.untyped(new Object()))).isEqualTo("+-");
            assertThat(outcomes(2, () -> sender.failing("xyz"))).isEqualTo("+-");
            assertThat(log.lines())
                    .satisfiesExactly(
                            line -> assertThat(line).contains("untyped()", "no toString()"),
                            line -> assertThat(line)
                                    .contains("failing()", "OutOfBounds")
                                    .doesNotContain("xyz"));
        }
    }

    /** SpEL compiles an expression after 100 evaluations, for the types that it has seen. */
    @Test
    void aKeyStaysRightWhenItsTypeChangesAfterManyCalls() {
        try (Worker worker = Worker.start(POLICIES, Sender.class)) {
            Sender sender = worker.bean(Sender.class);
            AtomicInteger next = new AtomicInteger();

            assertThat(outcomes(300, () -> sender.untyped("id" + next.incrementAndGet())))
                    .doesNotContain("-");
            assertThat(outcomes(300, () -> sender.send(new Message("id" + next.incrementAndGet(), ""))))
                    .doesNotContain("-");
            assertThat(outcomes(2, () -> sender.untyped(7L)) + outcomes(2, () -> sender.untyped(8)))
                    .isEqualTo("+-+-");
            assertThat(outcomes(1, () -> sender.untyped("7"))).isEqualTo("-");
        }
    }

    @Test
    void theCostComesFromTheArguments() {
        try (Worker worker = Worker.start(POLICIES, Sender.class)) {
            Sender sender = worker.bean(Sender.class);

            assertThatExceptionOfType(RateLimitExceededException.class)
                    .isThrownBy(() -> sender.batch(Collections.nCopies(11, "")))
                    .withMessageContaining("Waiting will not help");
            assertThat(outcomes(3, () -> sender.batch(Collections.nCopies(4, ""))))
                    .isEqualTo("++-");
            assertThat(outcomes(3, () -> sender.batch(List.of()))).isEqualTo("++-");
            assertThatIllegalArgumentException().isThrownBy(() -> sender.text(""));
            assertThat(outcomes(4, () -> sender.text("ten chars."))).isEqualTo("+++-");
        }
    }

    @Test
    void withNoKeyTheCallerIsThePrincipalOrEveryone() {
        try (Worker worker = Worker.start(POLICIES, Sender.class)) {
            Sender sender = worker.bean(Sender.class);

            assertThat(outcomes(2, sender::unkeyed)).isEqualTo("+-");
            for (String name : List.of("ann", "bob")) {
                assertThat(outcomes(2, () -> sender.of(() -> name))).isEqualTo("+-");
                SecurityContextHolder.getContext().setAuthentication(new TestingAuthenticationToken(name, "", "USER"));
                assertThat(outcomes(2, sender::unkeyed)).isEqualTo("+-");
                assertThat(outcomes(1, () -> sender.of(null))).isEqualTo("-");
            }
        } finally {
            SecurityContextHolder.clearContext();
        }
    }

    @OnBothStores
    void aFinalCostReplacesTheReservationAndAFailureIsRefunded(App.On store) {
        try (Worker worker = Worker.start(store, POLICIES, Sender.class)) {
            Sender sender = worker.bean(Sender.class);

            sender.chat(500L, () -> {
                assertThat(List.of(worker.used("chat", "tokens"), worker.used("chat", "slots")))
                        .containsExactly(500L, 1L);
                worker.clock.advance(250);
                return new Answer(30);
            });
            assertThat(Stream.of("tokens", "time", "slots").map(limit -> worker.used("chat", limit)))
                    .containsExactly(30L, 250L, 0L);

            assertThatThrownBy(() -> sender.chat(500L, () -> {
                        throw new AssertionError("from the work");
                    }))
                    .hasMessage("from the work");
            sender.chat(null, () -> null);
            assertThat(List.of(worker.used("chat", "tokens"), worker.used("chat", "slots")))
                    .containsExactly(130L, 0L);

            assertThat(outcomes(2, () -> sender.chat(1L, () -> new Answer(5000))))
                    .isEqualTo("+-");
        }
    }

    @OnBothStores
    void slotsAreHeldWhileTheMethodRuns(App.On store) {
        try (Worker worker = Worker.start(store, POLICIES, Sender.class)) {
            Sender sender = worker.bean(Sender.class);
            CountDownLatch decided = new CountDownLatch(8);
            Supplier<Answer> work = () -> {
                decided.countDown();
                await().until(() -> decided.getCount() == 0);
                return new Answer(1);
            };

            List<String> results = Race.run(8, 8, i -> {
                String outcome = outcomes(1, () -> sender.chat(1L, work));
                decided.countDown();
                return outcome;
            });

            assertThat(results).filteredOn("+"::equals).hasSize(2);
            assertThat(List.of(worker.used("chat", "tokens"), worker.used("chat", "slots")))
                    .containsExactly(2L, 0L);
        }
    }

    @Test
    void aCostsArgumentReportsToBothPermits() {
        try (Worker worker = Worker.start(POLICIES, Sender.class)) {
            Costs passed = org.mockito.Mockito.mock(Costs.class);

            worker.bean(Sender.class).reporting(passed);
            worker.bean(Sender.class).reporting(null);

            org.mockito.Mockito.verify(passed).add("tokens", 4);
            assertThat(worker.used("chat", "tokens")).isEqualTo(14);
        }
    }

    @Test
    void aShadowLimitOnlyReports() {
        try (Worker worker = Worker.start(POLICIES, Sender.class)) {
            List<Object> events = new ArrayList<>();
            worker.context.addApplicationListener(ApplicationListener.forPayload(events::add));

            assertThat(outcomes(3, worker.bean(Sender.class)::trial)).isEqualTo("+++");
            assertThat(events).hasSize(2).hasOnlyElementsOfType(ShadowRefusalEvent.class);
        }
    }

    @Test
    void aWaiterGoesOnWhenTheTestClockMoves() {
        try (Worker worker = Worker.start(POLICIES, Sender.class)) {
            Sender sender = worker.bean(Sender.class);
            sender.patient();

            CompletableFuture<Void> second =
                    CompletableFuture.runAsync(sender::patient, task -> new Thread(task).start());
            await().during(Duration.ofMillis(200)).until(() -> !second.isDone());
            worker.clock.advance(60_000);

            assertThat(second).succeedsWithin(Duration.ofSeconds(20));
        }
    }

    @OnBothStores
    void anInterruptedWaiterSpendsNothing(App.On store) throws Exception {
        try (Worker worker = Worker.start(store, POLICIES, Sender.class)) {
            Sender sender = worker.bean(Sender.class);
            sender.interruptible();
            sender.interruptible();
            sender.patient();

            assertThat(interrupted(sender::interruptible)).isEqualTo("InterruptedException false");
            assertThat(interrupted(sender::patient)).isEqualTo("CancellationException true");

            worker.clock.advance(60_000);
            await().during(Duration.ofMillis(400)).until(() -> worker.used("sms", "minute") == 0);
        }
    }

    /** The exception, and whether the thread is still marked as interrupted. */
    private static String interrupted(org.junit.jupiter.api.function.Executable call) throws Exception {
        CompletableFuture<String> outcome = new CompletableFuture<>();
        Thread thread = new Thread(() -> {
            try {
                call.execute();
            } catch (Throwable e) {
                outcome.complete(e.getClass().getSimpleName() + " " + Thread.interrupted());
            }
        });
        thread.start();
        await().until(() -> thread.getState() == Thread.State.WAITING);
        thread.interrupt();
        return outcome.get(20, TimeUnit.SECONDS);
    }
}
