package dev.ratelimit.redis;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.ratelimit.internal.Digest;
import io.lettuce.core.LettuceFutures;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisFuture;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.SetArgs;
import io.lettuce.core.api.StatefulRedisConnection;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Tries a new connection before it carries users' requests. It uses only commands that the script needs as well, since
 * a proxy may close the connection on any other. Blocks, and throws what {@link Failure#of} understands.
 */
final class Probe {

    static final Duration WITNESS_LIFE = Duration.ofMinutes(1);

    /** A shard that holds a twentieth of the keys is missed one time in 700, and the witness then finds it. */
    private static final int SAMPLES = 128;

    private static final Duration LEAST_CALM_AFTER_SLOWNESS = Duration.ofSeconds(1);
    private static final String LAST_KEY_EXISTS = Script.load("probe");
    private static final byte[] PRESENT = {'1'};

    private final StatefulRedisConnection<byte[], byte[]> redis;
    private final Keys keys;

    Probe(StatefulRedisConnection<byte[], byte[]> redis, Keys keys) {
        this.redis = redis;
        this.keys = keys;
    }

    static Digest anyCaller() {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        return new Digest(random.nextLong(), random.nextLong());
    }

    /**
     * Finds out which keys may share a call. A proxy sends a script to the shard of its first key. So keys are together
     * if scripts that begin with any of them all see one key, the witness.
     *
     * @param trustAll false if {@link Sharing#ALL} has been found before, and did not hold
     */
    Endpoint endpoint(boolean trustAll) {
        Digest caller = anyCaller();
        byte[] witness = keys.name(caller);
        redis.sync().set(witness, PRESENT, SetArgs.Builder.px(WITNESS_LIFE));
        Connector.require("a script", Failure.NEEDS_SCRIPTS, () -> await(exists(witness)));
        if (allSee(witness, Probe::anyCaller) && trustAll) {
            return new Endpoint(Sharing.ALL, false, witness);
        }
        // Only a call with one key shows a redirect, or a shard that is away.
        sample(() -> exists(keys.name(anyCaller()))).forEach(this::await);
        return new Endpoint(allSee(witness, () -> caller.within(anyCaller())) ? Sharing.TAG : Sharing.KEY, false, null);
    }

    /** Lengthens a witness's life, without waiting. One that is gone stays gone, as the endpoint may have changed. */
    @SuppressWarnings("FutureReturnValueIgnored") // A call that misses the witness has the endpoint tried again.
    void renew(byte[] witness) {
        redis.async().set(witness, PRESENT, SetArgs.Builder.px(WITNESS_LIFE).xx());
    }

    /**
     * Waits until calls, at ten to a timeout, have been answered well within it for a while on end.
     *
     * @return how long that had to be, which is longer once a call has been slow
     */
    Duration awaitCalm(Duration calm, Duration timeout, Supplier<Digest> callers) throws InterruptedException {
        long limit = timeout.toNanos() * 4 / 5;
        Deque<CompletableFuture<Long>> trips = new ArrayDeque<>();
        Deque<Long> sentAt = new ArrayDeque<>();
        Duration needed = calm;
        for (long since = System.nanoTime(), provenUntil = since; provenUntil - since < needed.toNanos(); ) {
            long now = System.nanoTime();
            sentAt.add(now);
            trips.add(exists(keys.name(callers.get()))
                    .toCompletableFuture()
                    .thenApply(answer -> System.nanoTime() - now));
            NANOSECONDS.sleep(Math.min(timeout.toNanos(), calm.toNanos()) / Connector.TICKS_PER_TIMEOUT);
            while (!trips.isEmpty() && trips.element().isDone()) {
                provenUntil = sentAt.remove();
                if (trips.remove().join() > limit) {
                    since = provenUntil;
                    needed = calm.compareTo(LEAST_CALM_AFTER_SLOWNESS) > 0 ? calm : LEAST_CALM_AFTER_SLOWNESS;
                }
            }
            if (!sentAt.isEmpty() && now - sentAt.element() > redis.getTimeout().toNanos()) {
                throw new Failure.Known(Failure.Kind.SLOW, "no reply within " + timeout.toMillis() + " ms");
            }
        }
        return needed;
    }

    /** An error reply is a no. */
    private boolean allSee(byte[] witness, Supplier<Digest> callers) {
        try {
            return sample(() -> exists(keys.name(callers.get()), witness)).stream()
                    .allMatch(this::await);
        } catch (RedisCommandExecutionException e) {
            return false;
        }
    }

    private RedisFuture<Boolean> exists(byte[]... names) {
        return redis.async().eval(LAST_KEY_EXISTS, ScriptOutputType.BOOLEAN, names);
    }

    private static List<RedisFuture<Boolean>> sample(Supplier<RedisFuture<Boolean>> call) {
        return Stream.generate(call).limit(SAMPLES).toList();
    }

    private boolean await(RedisFuture<Boolean> reply) {
        return LettuceFutures.awaitOrCancel(reply, redis.getTimeout().toNanos(), NANOSECONDS);
    }
}
