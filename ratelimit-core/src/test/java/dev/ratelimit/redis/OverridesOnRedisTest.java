package dev.ratelimit.redis;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Allowance;
import dev.ratelimit.BanTrigger;
import dev.ratelimit.Caller;
import dev.ratelimit.Limit;
import dev.ratelimit.OnOutage;
import dev.ratelimit.OverrideChange;
import dev.ratelimit.OverrideEntry;
import dev.ratelimit.OverrideEvent;
import dev.ratelimit.Policy;
import dev.ratelimit.Rate;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.LogCapture;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.SharedTable;
import dev.ratelimit.store.StoreException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What only a Redis can do to overrides. */
class OverridesOnRedisTest {
    private static final Policy API = Policy.of("api", Limit.of("hour", "2/h"), Limit.of("monthly", "100/month"));
    private static final Caller ACME = Caller.of("account", "acme-s3cret");
    private static final Caller SCRAPER = Caller.of("ip", "scraper-s3cret");
    private static final BanTrigger TRIGGER = new BanTrigger(API, Rate.parse("2/h"), Duration.ofHours(1), false);

    private final RedisProcess redis = RedisProcess.start();
    private final List<RedisStore> stores = new ArrayList<>();

    @AfterEach
    void stop() {
        stores.forEach(RedisStore::close);
        redis.close();
    }

    @Test
    void theyHoldThroughAnOutageInWhichNothingCanBeChanged() {
        Policy lenient = Policy.builder("api")
                .limit(Limit.of("hour", "2/h"))
                .onOutage(OnOutage.ADMIT)
                .build();
        RateLimiter limiter = instance("rl");
        limiter.overrides().set(OverrideChange.numbers(API, ACME, "hour", Allowance.of("5/h")), "ann");
        OverrideEntry ban = limiter.overrides().set(OverrideChange.ban(API, SCRAPER), "ann");
        List<OverrideEvent> events = new CopyOnWriteArrayList<>();
        limiter.overrides().addListener(events::add);
        Caller offender = Caller.of("ip", "offender");

        redis.kill();
        await().until(() -> !stores.get(0).status().serving());

        assertThatThrownBy(() -> limiter.overrides().set(OverrideChange.ban(API, ACME), "ann"))
                .isInstanceOf(StoreException.class);
        assertThatThrownBy(() -> limiter.overrides().remove(ban, "ann")).isInstanceOf(StoreException.class);
        IntStream.range(0, 2)
                .forEach(
                        i -> limiter.overrides().countOffence(TRIGGER, offender).join());
        assertThat(IntStream.range(0, 9)
                        .filter(i -> limiter.tryAcquire(API, ACME).admitted()))
                .hasSize(5);
        assertThat(limiter.tryAcquire(lenient, SCRAPER).admitted()).isFalse();
        assertThat(limiter.overrides().list(entry -> true, null, 9).total()).isEqualTo(2);
        assertThat(events).isEmpty();

        RateLimiter startedMeanwhile = instance("rl");
        redis.launch();
        await().until(() ->
                startedMeanwhile.overrides().list(entry -> true, null, 9).total() == 2);
        assertThat(startedMeanwhile.tryAcquire(API, SCRAPER).admitted()).isFalse();
        await().until(() -> {
            limiter.overrides().countOffence(TRIGGER, offender).join();
            return startedMeanwhile.overrides().banOf(API, offender, false).isPresent();
        });
    }

    @Test
    void theyCostARequestNoCallAndABannedOneMakesNone() {
        RateLimiter limiter = instance("rl");
        limiter.overrides().set(OverrideChange.numbers(API, ACME, "hour", Allowance.of("500/h")), "ann");
        limiter.overrides().set(OverrideChange.ban(API, SCRAPER), "ann");
        // Reading brings the copy up to date, so that the next poll has nothing to fetch.
        limiter.overrides().removeAll("api", ACME, entry -> false, "ann");
        long before = redis.scriptCalls();

        IntStream.range(0, 50).forEach(i -> {
            assertThat(limiter.tryAcquire(API, ACME).admitted()).isTrue();
            assertThat(limiter.tryAcquire(API, SCRAPER).admitted()).isFalse();
        });

        assertThat(redis.scriptCalls() - before).isEqualTo(50);
    }

    @Test
    void noIdReachesRedisOrTheLog() {
        Logger logger = Logger.getLogger("dev.ratelimit");
        Level usual = logger.getLevel();
        logger.setLevel(Level.ALL);
        try (LogCapture log = new LogCapture();
                var binary = redis.connectBinary()) {
            RateLimiter limiter = instance("rl");
            limiter.overrides().addListener(event -> {
                throw new IllegalStateException(event.caller().id());
            });
            Caller both = Caller.combining(List.of(ACME, SCRAPER));
            limiter.overrides()
                    .set(
                            OverrideChange.numbers(API, both, "hour", Allowance.of("5/h"))
                                    .note("why"),
                            "ann\nFORGED");
            limiter.overrides().set(OverrideChange.extra(API, ACME, "monthly", 5), "ann");
            limiter.overrides().remove(limiter.overrides().set(OverrideChange.ban(API, ACME), "ann"), "ann");
            IntStream.range(0, 2)
                    .forEach(i ->
                            limiter.overrides().countOffence(TRIGGER, SCRAPER).join());
            await().until(() -> log.lines().toString().contains("'rule' set ban"));

            String stored = binary.sync().keys("*").stream()
                    .map(key -> new String(key, ISO_8859_1)
                            + new String(binary.sync().get(key), ISO_8859_1))
                    .toList()
                    .toString();
            assertThat(stored.replace("\0", "")).contains("why", "account+ip").doesNotContain("s3cret");
            assertThat(log.lines().toString())
                    .contains("'ann' removed ban on api for account#")
                    .doesNotContain("s3cret", "\n");
        } finally {
            logger.setLevel(usual);
        }
    }

    @Test
    void applicationsWithTheirOwnPrefixesOrPoliciesDoNotTouchEachOther() {
        instance("rl").overrides().set(OverrideChange.ban(API, ACME), "ann");

        assertThat(instance("blog").tryAcquire(API, ACME).admitted()).isTrue();
        RateLimiter sharing = instance("rl");
        assertThat(sharing.tryAcquire(Policy.of("shop", Limit.of("hour", "2/h")), ACME)
                        .admitted())
                .isTrue();
        assertThat(sharing.tryAcquire(API, ACME).admitted()).isFalse();
    }

    @Test
    void anEntryThatCannotBeReadLeavesTheOthersInForce() {
        instance("rl").overrides().set(OverrideChange.ban(API, ACME), "ann");
        SharedTable table = stores.get(0).table("overrides and bans", 9);
        table.put(Digest.of("later release"), new byte[] {99, 1, 2}, SharedTable.NEVER);
        table.put(Digest.of("cut short"), new byte[] {0, 1, 2}, SharedTable.NEVER);

        RateLimiter later = instance("rl");

        assertThat(later.overrides().list(entry -> true, null, 9).total()).isOne();
        assertThat(later.tryAcquire(API, ACME).admitted()).isFalse();
    }

    private RateLimiter instance(String prefix) {
        RedisStore store = TestRedisStores.isolated(RedisStore.builder(redis.uri()))
                .keyPrefix(prefix)
                .connect();
        stores.add(store);
        return new RateLimiter(store);
    }
}
