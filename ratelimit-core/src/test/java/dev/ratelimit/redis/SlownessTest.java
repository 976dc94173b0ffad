package dev.ratelimit.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Caller;
import dev.ratelimit.Decision;
import dev.ratelimit.Limit;
import dev.ratelimit.OnOutage;
import dev.ratelimit.Outcome;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.FaultyProxy;
import dev.ratelimit.fixtures.LogCapture;
import dev.ratelimit.fixtures.Race;
import dev.ratelimit.fixtures.RedisProcess;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A Redis that answers late, with the default timeout and on its own clock. */
class SlownessTest {

    /** How replies come to be late. */
    enum Stall {
        /** Redis gets to the calls after their deadline. */
        BEFORE_THE_SCRIPT,
        /** Redis runs them in time. */
        AFTER_THE_SCRIPT,
        /** The same, and a new connection serves before the old one's replies arrive. */
        OVERTAKEN
    }

    @AutoClose
    private final RedisProcess redis = RedisProcess.start();

    @AutoClose
    private final FaultyProxy proxy = new FaultyProxy(redis);

    @AutoClose
    private final LogCapture log = new LogCapture();

    @AutoClose
    private final RedisStore store =
            TestRedisStores.savingApart(RedisStore.builder(proxy.uri())).connect();

    private final RateLimiter limiter = new RateLimiter(store);
    private final Caller ann = Caller.of("account", "ann");

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void lastingLatencyIsOneOutageThatBeginsSoon(boolean jitters) throws IOException {
        Random random = new Random(1);
        LongSupplier latency = () -> jitters ? 50 + random.nextInt(450) : 400;
        try (Load load = new Load(() -> RedisStore.builder(proxy.uri()))) {
            store.close();
            long start = System.nanoTime();
            long noticed = 0;
            while (System.nanoTime() - start < Duration.ofSeconds(6).toNanos()) {
                proxy.setLatency(latency.getAsLong());
                LockSupport.parkNanos(20_000_000);
                if (noticed == 0
                        && load.stores.stream().noneMatch(it -> it.status().serving())) {
                    noticed = System.nanoTime() - start;
                }
            }
            System.out.println("Slowness was an outage after " + noticed / 1_000_000 + " ms");

            assertThat(Duration.ofNanos(noticed)).isPositive().isLessThan(Duration.ofSeconds(jitters ? 5 : 2));
            assertThat(log.lines()).noneMatch(line -> line.endsWith("is back"));
            proxy.setLatency(0);
            load.awaitRecovery();
            load.stop();
            assertThat(load.stores.stream()
                            .mapToLong(RedisStore::localDecisions)
                            .sum())
                    .isBetween(3 * load.localDecisions() - 50, 3 * load.localDecisions() + 50);
            assertThat(load.finish(0)).isZero();
        }
    }

    @ParameterizedTest
    @EnumSource
    void whatWasNotAdmittedEndsUpNotCharged(Stall stall) {
        Policy policy = everyAlgorithm(OnOutage.UNAVAILABLE);
        limiter.tryAcquire(policy, ann);

        begin(stall);
        List<Decision> decisions = Race.run(5, 5, i -> limiter.tryAcquire(policy, ann));
        end(stall);

        assertThat(decisions).extracting(Decision::outcome).containsOnly(Outcome.UNAVAILABLE);
        assertUsed(policy, 1);
    }

    @ParameterizedTest
    @EnumSource
    void whatWasAdmittedEndsUpChargedOnce(Stall stall) {
        Policy policy = everyAlgorithm(OnOutage.LOCAL);
        limiter.tryAcquire(policy, ann);

        begin(stall);
        Race.run(2, 2, i -> limiter.tryAcquire(policy, ann));
        limiter.tryAcquire(policy, ann);
        end(stall);

        assertUsed(policy, 4);
    }

    @ParameterizedTest
    @EnumSource
    void whatWasRefundedEndsUpNotCharged(Stall stall) {
        Policy policy = everyAlgorithm(OnOutage.LOCAL);
        limiter.tryAcquire(policy, ann);
        Decision before = limiter.tryAcquire(policy, ann);

        begin(stall);
        List<Decision> sent = Race.run(2, 2, i -> limiter.tryAcquire(policy, ann));
        limiter.refund(sent.get(0).usages());
        limiter.refund(before.usages());
        limiter.refund(limiter.tryAcquire(policy, ann).usages());
        Decision unsent = limiter.tryAcquire(policy, ann);
        end(stall);

        assertUsed(policy, 3);
        limiter.refund(sent.get(1).usages());
        limiter.refund(unsent.usages());
        assertUsed(policy, 1);
    }

    @ParameterizedTest
    @EnumSource
    void aRefundThatIsLateItselfIsMadeOnce(Stall stall) {
        Policy policy = everyAlgorithm(OnOutage.LOCAL);
        limiter.tryAcquire(policy, ann, 2);
        Decision last = limiter.tryAcquire(policy, ann);

        begin(stall);
        limiter.refund(last.usages());
        end(stall);

        assertUsed(policy, 2);
    }

    @Test
    void aCallThatOutlivesItsSenderChargesNothing() {
        Policy policy = everyAlgorithm(OnOutage.UNAVAILABLE);
        long calls = redis.scriptCalls();
        redis.pause();
        limiter.tryAcquire(policy, ann);
        store.close();

        redis.resume();
        await().until(() -> redis.scriptCalls() > calls);
        store.reopen();

        assertUsed(policy, 0);
    }

    @Test
    void aQuotasChargeThatNeverArrivedIsFoundMissing() {
        Policy policy = Policy.of("p", Limit.of("l", "100/month"));
        limiter.tryAcquire(policy, ann, 10);

        proxy.goSilent();
        Race.run(4, 40, i -> limiter.tryAcquire(policy, ann));

        assertUsed(policy, 50);
    }

    @Test
    void atADistanceADecisionDoesNotWaitForTheOneInFlight() {
        Policy policy = Policy.of("p", Limit.of("l", "9/h"));
        proxy.setLatency(700);
        try (RedisStore distant =
                TestRedisStores.isolated(RedisStore.builder(proxy.uri())).connect()) {
            RateLimiter far = new RateLimiter(distant);
            long calls = redis.scriptCalls();

            List<Long> callsBeforeReply = Race.run(3, 3, i -> {
                await().pollInterval(Duration.ofMillis(2)).until(() -> redis.scriptCalls() >= calls + i);
                far.tryAcquire(policy, ann);
                return redis.scriptCalls() - calls;
            });

            assertThat(callsBeforeReply).allMatch(count -> count >= 3);
        }
    }

    private static Policy everyAlgorithm(OnOutage onOutage) {
        Policy.Builder policy = Policy.builder("p").onOutage(onOutage);
        policy.limit(Limit.builder("quota", "5/month").refundable(true).build());
        Stream.of(Algorithm.TOKEN_BUCKET, Algorithm.FIXED_WINDOW, Algorithm.SLIDING_WINDOW)
                .map(algorithm -> Limit.builder(algorithm.name().replace('_', '-'), "5/h")
                        .algorithm(algorithm)
                        .refundable(true)
                        .build())
                .forEach(policy::limit);
        return policy.build();
    }

    private void begin(Stall stall) {
        if (stall == Stall.BEFORE_THE_SCRIPT) {
            redis.pause();
        } else {
            proxy.setLatency(stall == Stall.OVERTAKEN ? 2000 : 600);
        }
    }

    private void end(Stall stall) {
        await().until(() -> !store.status().serving());
        if (stall == Stall.BEFORE_THE_SCRIPT) {
            redis.resume();
        } else {
            proxy.setLatency(0);
        }
    }

    private void assertUsed(Policy policy, long used) {
        await().during(Duration.ofMillis(300))
                .untilAsserted(() -> assertThat(limiter.usage(policy, ann).usages())
                        .allMatch(it -> it.used().orElse(-1) == used, "has used " + used));
    }
}
