package dev.ratelimit.redis;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.ratelimit.internal.Digest;
import dev.ratelimit.store.StoreException;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisNoScriptException;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.codec.Base16;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The calls to {@code table.lua} for one table, on the connection of the server that has its keys. Not thread-safe.
 * Each blocks, and throws a {@link StoreException} if Redis is away, or else what {@link Failure#of} understands.
 */
final class TableCalls {

    /** The stamp of what Redis does not have. */
    static final long NO_STAMP = 0;

    private static final String SOURCE = Script.load("table");
    private static final long STORED = 1, TOO_LATE = 2;

    /** The keys that come before page 0. */
    private static final int STAMP = -2, INDEX = -1;

    /** How long a call waits for its slot to finish moving, or for a server that was only just named. */
    private static final long PATIENCE_NANOS = SECONDS.toNanos(1);

    private static final long PAUSE_NANOS = MILLISECONDS.toNanos(10);

    /**
     * What Redis has of the table.
     *
     * @param generation the table's first stamp, which changes only when all its keys were gone
     * @param pages those that were asked for
     */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record Contents(long stamp, long generation, byte[] index, List<byte[]> pages) {
        long stampOf(int page) {
            return longAt(index, 1 + page);
        }
    }

    record Written(boolean stored, long generation) {}

    private final Digest anchor;
    private final Script script;
    private final Supplier<Router> router;

    /** Each table has a script of its own, so that each learns for itself when Redis has forgotten its scripts. */
    private final String source;

    private final String sha;
    private @Nullable BatchingConnection lastUsed;
    private boolean mayHaveRestarted;

    TableCalls(String name, Script script, Supplier<Router> router) {
        this.anchor = Digest.of("table", name);
        this.script = script;
        this.router = router;
        this.source = SOURCE + "-- " + anchor.hex();
        this.sha = Base16.digest(source.getBytes(US_ASCII));
    }

    /** Tells whether the connection has changed, a call has failed or the script was missing since {@link #inSync()}. */
    boolean mayHaveRestarted() {
        return mayHaveRestarted;
    }

    void inSync() {
        mayHaveRestarted = false;
    }

    long stamp() {
        return send(redis -> longAt(redis.sync().mget(key(STAMP)).get(0).getValueOrElse(new byte[0]), 0));
    }

    Contents read(List<Integer> pages) {
        List<Object> reply = send(redis -> call(redis, "read", pages));
        byte[] stamp = (byte[]) reply.get(1);
        return new Contents(
                longAt(stamp, 0),
                longAt(stamp, 1),
                (byte[]) reply.get(2),
                reply.stream().skip(3).map(byte[].class::cast).toList());
    }

    /**
     * Replaces a page, if its stamp is the expected one.
     *
     * @param lifeMillis until its last row expires; negative for never
     */
    Written write(int page, long expected, long next, long lifeMillis, byte[] rows) {
        // Too late, with somebody still waiting for the reply, means that Redis's clock was not known. Now it is.
        for (int attempt = 0; attempt < 2; attempt++) {
            List<Object> reply = send(redis -> call(
                    redis,
                    "write",
                    List.of(page),
                    bytesOf(expected),
                    bytesOf(next),
                    textOf(deadline(redis)),
                    textOf(lifeMillis),
                    rows));
            long status = (Long) reply.get(2);
            if (status != TOO_LATE) {
                return new Written(status == STORED, longAt((byte[]) reply.get(1), 1));
            }
        }
        throw new StoreException("Redis did not store the change: it is too slow");
    }

    /** On Redis's clock. A test's clock may stand still, and then there is none. */
    private long deadline(StatefulRedisConnection<byte[], byte[]> redis) {
        return script.clock().scriptTime() != 0
                ? 0
                : script.clock().millis() + redis.getTimeout().toMillis() * 3 / 4;
    }

    private List<Object> call(
            StatefulRedisConnection<byte[], byte[]> redis, String action, List<Integer> pages, byte[]... more) {
        byte[][] keys = Stream.concat(Stream.of(STAMP, INDEX), pages.stream())
                .map(this::key)
                .toArray(byte[][]::new);
        List<byte[]> words = new ArrayList<>();
        words.add(bytesOf(ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE)));
        words.add(action.getBytes(US_ASCII));
        pages.forEach(page -> words.add(textOf(page)));
        words.addAll(List.of(more));
        byte[][] arguments = words.toArray(byte[][]::new);

        long sentAt = script.clock().localMillis();
        List<Object> reply;
        try {
            reply = redis.sync().evalsha(sha, ScriptOutputType.MULTI, keys, arguments);
        } catch (RedisNoScriptException e) {
            // Behind a proxy, this may be the only sign of a restart.
            mayHaveRestarted = true;
            reply = redis.sync().eval(source, ScriptOutputType.MULTI, keys, arguments);
        }
        script.clock().heard((Long) reply.get(0), sentAt);
        return reply;
    }

    /** Sends a command again only if it is known not to have run. */
    private <T> T send(Function<StatefulRedisConnection<byte[], byte[]>, T> command) {
        long end = System.nanoTime() + PATIENCE_NANOS;
        try {
            while (true) {
                boolean patient =
                        System.nanoTime() - end < 0 && !Thread.currentThread().isInterrupted();
                Server server = router.get().server(anchor);
                boolean expected = server != null && server.expected();
                BatchingConnection connection = server == null ? null : server.connection();
                if (server != null && connection != null) {
                    mayHaveRestarted |= !connection.equals(lastUsed);
                    lastUsed = connection;
                    try {
                        return command.apply(connection.redis);
                    } catch (RedisCommandExecutionException e) {
                        if (!patient || !followsMove(server, String.valueOf(e.getMessage()))) {
                            throw e;
                        }
                    }
                } else if (!patient || !expected) {
                    throw new StoreException("Redis is away, so nothing was changed. Try again later");
                }
                LockSupport.parkNanos(PAUSE_NANOS);
            }
        } catch (RuntimeException e) {
            mayHaveRestarted = true;
            throw e;
        }
    }

    /** An {@code ASK} is waited out: a new page's key could not be made on either node until the slot has moved. */
    private boolean followsMove(Server server, String error) {
        Request.Redirect redirect = Request.Redirect.parse(error, server.address);
        if (redirect != null) {
            router.get().follow(redirect, anchor);
        }
        return redirect != null || error.startsWith("TRYAGAIN");
    }

    /** Every call begins with the stamp's key, so a proxy keeps all on one shard. */
    private byte[] key(int page) {
        return script.keys().name(new Digest(anchor.high(), anchor.low() + page - STAMP));
    }

    private static long longAt(byte[] bytes, int place) {
        return bytes.length < Long.BYTES * (place + 1)
                ? NO_STAMP
                : ByteBuffer.wrap(bytes).getLong(Long.BYTES * place);
    }

    private static byte[] bytesOf(long stamp) {
        return ByteBuffer.allocate(Long.BYTES).putLong(stamp).array();
    }

    private static byte[] textOf(long number) {
        return Long.toString(number).getBytes(US_ASCII);
    }
}
