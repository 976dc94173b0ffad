package dev.ratelimit.redis;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.ratelimit.store.Digest;
import dev.ratelimit.store.Naming;
import dev.ratelimit.store.SharedTable;
import dev.ratelimit.store.StoreException;
import dev.ratelimit.store.Warnings;
import io.lettuce.core.RedisException;
import io.lettuce.core.ScriptOutputType;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A table in Redis, in plain strings, so that it needs no command that decisions do not. Each write gives the table and
 * its page a new random stamp. An instance polls the table's stamp, and fetches the pages whose stamps differ from those
 * of its copy. Stamps have no order, so a Redis that has gone back in time is followed like any other.
 */
final class RedisTable extends SharedTable {
    private static final String SCRIPT = Script.load("table");
    private static final long NO_STAMP = 0;
    private static final long STORED = 1, TOO_LATE = 2;
    private static final int ROW_HEADER_BYTES = 16 + 8 + 4;

    /** The keys that come before page 0. */
    private static final int STAMP = -2, INDEX = -1;

    /** Decisions share the connection, and wait behind a reply. */
    private static final int PAGES_PER_CALL = 8;

    private final String name;
    private final Digest anchor;
    private final Script script;
    private final Supplier<Router> router;
    private final Warnings warnings = new Warnings(RedisStore.class);
    private volatile boolean watched;

    // Guarded by the table's lock.
    private final long[] pageStamps = new long[PAGES];
    private long stamp = NO_STAMP;

    /** The connection on which the copy was last found whole, if nothing has failed since. */
    private @Nullable BatchingConnection fetchedOn;

    RedisTable(String name, int maxRows, Script script, Supplier<Router> router) {
        super(name, maxRows, script.clock());
        this.name = name;
        this.anchor = Digest.of("table", name);
        this.script = script;
        this.router = router;
    }

    @Override
    public Naming naming() {
        return Naming.SHARED;
    }

    /** Blocks. */
    void poll() {
        try {
            // Waiting for one table's writers would hold up the others.
            if (watched && !isBusy()) {
                refresh();
            }
        } catch (StoreException keepsTheLastKnown) {
            // The server's state is logged where it changes.
        }
    }

    @Override
    protected void watched() {
        watched = true;
    }

    @Override
    protected void fetch() {
        BatchingConnection last = fetchedOn;
        fetchedOn = null;
        BatchingConnection connection = connection();
        try {
            byte[] current = connection.redis.sync().mget(key(STAMP)).get(0).getValueOrElse(new byte[0]);
            if (stampOf(current, 0) != stamp) {
                fetchChanges(connection, !connection.equals(last));
            }
        } catch (RedisException e) {
            throw new StoreException("Redis did not tell the " + name + ", so nothing was changed: "
                    + Failure.of(e).reason());
        }
        fetchedOn = connection;
    }

    @Override
    protected boolean store(int page, Map<Digest, Row> rows) {
        BatchingConnection connection = connection();
        try {
            return write(connection, page, rows.values(), pageStamps[page], newStamp());
        } catch (RedisException e) {
            Failure failure = Failure.of(e);
            throw new StoreException(
                    failure.nothingRan()
                            ? "Redis did not store the change: " + failure.reason()
                            : "Redis did not confirm the change: " + failure.reason()
                                    + ". Look whether it was stored before you repeat it");
        }
    }

    private void fetchChanges(BatchingConnection connection, boolean reconnected) {
        List<Object> head = call(connection, List.of());
        if (reconnected && restore(connection, (byte[]) head.get(2))) {
            head = call(connection, List.of());
        }
        byte[] index = (byte[]) head.get(2);
        List<Integer> changed = IntStream.range(0, PAGES)
                .filter(page -> pageStampOf(index, page) != pageStamps[page])
                .boxed()
                .toList();
        // If a call fails, no stamp that Redis can have must pass for this copy's.
        stamp = newStamp();
        for (int from = 0; from < changed.size(); from += PAGES_PER_CALL) {
            List<Integer> some = changed.subList(from, Math.min(from + PAGES_PER_CALL, changed.size()));
            List<Object> reply = call(connection, some);
            for (int i = 0; i < some.size(); i++) {
                int page = some.get(i);
                pageStamps[page] = pageStampOf((byte[]) reply.get(2), page);
                replace(page, pageStamps[page] == NO_STAMP ? new HashMap<>() : decode((byte[]) reply.get(3 + i)));
            }
        }
        stamp = stampOf((byte[]) head.get(1), 0);
    }

    /**
     * Puts back the pages that a Redis has never heard of, as after a restart with no persistence. One that is emptied
     * while it is connected was meant to be, and does not come here.
     */
    private boolean restore(BatchingConnection connection, byte[] index) {
        int[] lost = IntStream.range(0, PAGES)
                .filter(page -> pageStamps[page] != NO_STAMP && pageStampOf(index, page) == NO_STAMP)
                .toArray();
        if (Arrays.stream(lost).allMatch(page -> page(page).isEmpty())) {
            return false;
        }
        warnings.onceAMinute("Redis has come back without some of the " + name
                + ", so this instance stores them again as it last knew them");
        // The empty ones too, so that an instance with an older copy cannot bring back what was removed.
        for (int page : lost) {
            write(connection, page, page(page).values(), NO_STAMP, pageStamps[page]);
        }
        return true;
    }

    private boolean write(BatchingConnection connection, int page, Collection<Row> rows, long expected, long next) {
        long lastExpiry = rows.stream().mapToLong(Row::expiresAt).max().orElse(0);
        byte[] encoded = encode(rows);
        List<Object> reply;
        int attempts = 0;
        do {
            // Too late, with somebody still waiting for the reply, means that Redis's clock was not known.
            long now = script.clock().millis();
            long deadline = script.clock().scriptTime() != 0
                    ? 0
                    : now + connection.redis.getTimeout().toMillis() * 3 / 4;
            reply = call(
                    connection,
                    List.of(page),
                    bytesOf(expected),
                    bytesOf(next),
                    bytesOf(newStamp()),
                    textOf(page),
                    textOf(deadline),
                    textOf(lastExpiry == NEVER ? -1 : Math.max(0, lastExpiry - now)),
                    encoded);
        } while ((Long) reply.get(1) == TOO_LATE && ++attempts < 2);
        if ((Long) reply.get(1) == TOO_LATE) {
            throw new StoreException("Redis did not store the change: it is too slow");
        }
        boolean stored = (Long) reply.get(1) == STORED;
        pageStamps[page] = stored ? next : pageStamps[page];
        // Whatever Redis says next, the index is read again.
        stamp = newStamp();
        return stored;
    }

    /** With no arguments it reads, and returns the time, the table's stamp, its index and the pages. */
    private List<Object> call(BatchingConnection connection, List<Integer> pages, byte[]... arguments) {
        byte[][] keys = Stream.concat(Stream.of(STAMP, INDEX), pages.stream())
                .map(this::key)
                .toArray(byte[][]::new);
        long sentAt = script.clock().localMillis();
        List<Object> reply = connection.redis.sync().eval(SCRIPT, ScriptOutputType.MULTI, keys, arguments);
        script.clock().heard((Long) reply.get(0), sentAt);
        return reply;
    }

    private BatchingConnection connection() {
        Server server = router.get().server(anchor);
        BatchingConnection connection = server == null ? null : server.connection();
        if (connection == null) {
            throw new StoreException("Redis is away, so nothing was changed. Try again later");
        }
        return connection;
    }

    /**  Every call begins with the stamp's key, so a proxy keeps all on one shard. */
    private byte[] key(int page) {
        return script.keys().name(new Digest(anchor.high(), anchor.low() + page - STAMP));
    }

    private Map<Digest, Row> decode(byte[] page) {
        Map<Digest, Row> rows = new HashMap<>();
        ByteBuffer input = ByteBuffer.wrap(page).order(ByteOrder.LITTLE_ENDIAN);
        try {
            while (input.hasRemaining()) {
                Digest key = new Digest(input.getLong(), input.getLong());
                long expiresAt = input.getLong();
                int length = input.getInt();
                if (length < 0 || length > Math.min(input.remaining(), MAX_VALUE_BYTES)) {
                    throw new BufferUnderflowException();
                }
                byte[] value = new byte[length];
                input.get(value);
                rows.put(key, new Row(key, value, expiresAt));
            }
        } catch (BufferUnderflowException damaged) {
            warnings.onceAMinute("A key of the " + name + " in Redis holds a foreign or damaged value, so some are"
                    + " lost. If another program writes under the key prefix, change the prefix");
        }
        return rows;
    }

    private static byte[] encode(Collection<Row> rows) {
        ByteBuffer output = ByteBuffer.allocate(rows.stream()
                .mapToInt(row -> ROW_HEADER_BYTES + row.value().length)
                .sum());
        output.order(ByteOrder.LITTLE_ENDIAN);
        for (Row row : rows) {
            output.putLong(row.key().high()).putLong(row.key().low()).putLong(row.expiresAt());
            output.putInt(row.value().length).put(row.value());
        }
        return output.array();
    }

    private static long pageStampOf(byte[] index, int page) {
        return stampOf(index, Long.BYTES * (1 + page));
    }

    private static long stampOf(byte[] bytes, int offset) {
        return bytes.length < offset + Long.BYTES
                ? NO_STAMP
                : ByteBuffer.wrap(bytes).getLong(offset);
    }

    private static long newStamp() {
        return ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE);
    }

    private static byte[] bytesOf(long stamp) {
        return ByteBuffer.allocate(Long.BYTES).putLong(stamp).array();
    }

    private static byte[] textOf(long number) {
        return Long.toString(number).getBytes(US_ASCII);
    }
}
