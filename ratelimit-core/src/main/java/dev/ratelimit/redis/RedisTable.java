package dev.ratelimit.redis;

import static dev.ratelimit.redis.TableCalls.NO_STAMP;

import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Naming;
import dev.ratelimit.internal.SharedTable;
import dev.ratelimit.internal.Warnings;
import dev.ratelimit.store.StoreException;
import io.lettuce.core.RedisException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.InstantSource;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * Keeps a table's copy in step with Redis. The table is in plain strings, so that it needs no command that decisions do
 * not. An instance polls the table's stamp, which each write changes, and then compares the stamps of the pages.
 *
 * <p>A page's stamps grow. So a page whose stamp is lower in Redis than here was lost there: in a restart, a failover or
 * an eviction. An instance that watches the table stores it again, also if it is empty, and the latest copy wins. Only
 * a table that vanishes from a Redis that has run all along was meant to, and is followed.
 */
final class RedisTable extends SharedTable {
    private static final int ROW_HEADER_BYTES = 16 + 8 + 4;

    /** No table has this stamp, so the next fetch reads the index. */
    private static final long UNKNOWN = -1;

    /** Below the time in a page's stamp. They part two writes that began from one page, on two servers. */
    private static final int RANDOM_BITS = 20;

    /** Decisions share the connection, and wait behind a reply. */
    private static final int PAGES_PER_CALL = 8;

    private final String name;
    private final InstantSource clock;
    private final Warnings warnings = new Warnings(RedisStore.class);
    private volatile boolean watched;

    // Guarded by the table's lock.
    private final TableCalls redis;
    private final long[] pageStamps = new long[PAGES];
    private long stamp = UNKNOWN;
    private long generation = NO_STAMP;

    RedisTable(String name, int maxRows, Script script, Supplier<Router> router) {
        super(name, maxRows, script.clock());
        this.name = name;
        this.clock = script.clock();
        this.redis = new TableCalls(name, script, router);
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
        try {
            if (redis.stamp() != stamp) {
                stamp = UNKNOWN;
                fetchChanges();
            }
            redis.inSync();
        } catch (RedisException e) {
            throw new StoreException("Nothing was changed, as the " + name + " could not be read from Redis: "
                    + Failure.of(e).reason());
        }
    }

    @Override
    protected boolean store(int page, Map<Digest, Row> rows) {
        long next = Math.max(pageStamps[page], clock.millis() << RANDOM_BITS)
                + ThreadLocalRandom.current().nextLong(1, 1 << RANDOM_BITS);
        try {
            return write(page, rows.values(), pageStamps[page], next);
        } catch (RedisException e) {
            Failure failure = Failure.of(e);
            throw new StoreException(
                    failure.nothingRan()
                            ? "Redis did not store the change: " + failure.reason()
                            : "Redis did not confirm the change: " + failure.reason()
                                    + ". Check whether it was stored before you repeat it");
        }
    }

    private void fetchChanges() {
        TableCalls.Contents head = redis.read(List.of());
        boolean flushed = !redis.mayHaveRestarted() && (head.generation() != generation || head.stamp() == NO_STAMP);
        boolean restores = watched && !flushed;
        if (restores && restore(head)) {
            head = redis.read(List.of());
        }
        List<Integer> changed = differingPages(head);
        for (int from = 0; from < changed.size(); from += PAGES_PER_CALL) {
            List<Integer> some = changed.subList(from, Math.min(from + PAGES_PER_CALL, changed.size()));
            TableCalls.Contents contents = redis.read(some);
            for (int i = 0; i < some.size(); i++) {
                int page = some.get(i);
                if (!restores || contents.stampOf(page) > pageStamps[page]) {
                    pageStamps[page] = contents.stampOf(page);
                    replace(
                            page,
                            pageStamps[page] == NO_STAMP
                                    ? new HashMap<>()
                                    : decode(contents.pages().get(i)));
                }
            }
        }
        generation = head.generation();
        stamp = differingPages(head).isEmpty() ? head.stamp() : UNKNOWN;
    }

    private List<Integer> differingPages(TableCalls.Contents contents) {
        return IntStream.range(0, PAGES)
                .filter(page -> contents.stampOf(page) != pageStamps[page])
                .boxed()
                .toList();
    }

    /** Returns whether any page was lost. */
    private boolean restore(TableCalls.Contents head) {
        List<Integer> lost = differingPages(head).stream()
                .filter(page -> head.stampOf(page) < pageStamps[page])
                .toList();
        if (lost.stream().anyMatch(page -> !page(page).isEmpty() || head.stampOf(page) != NO_STAMP)) {
            warnings.onceAMinute("Redis has lost some of the " + name
                    + ", as in a restart, a failover or an eviction. This instance stores its copy again");
        }
        lost.forEach(page -> write(page, page(page).values(), head.stampOf(page), pageStamps[page]));
        return !lost.isEmpty();
    }

    private boolean write(int page, Collection<Row> rows, long expected, long next) {
        long lastExpiry = rows.stream().mapToLong(Row::expiresAt).max().orElse(0);
        long life = lastExpiry == NEVER ? -1 : Math.max(0, lastExpiry - clock.millis());
        stamp = UNKNOWN;
        TableCalls.Written written = redis.write(page, expected, next, life, encode(rows));
        if (written.stored()) {
            pageStamps[page] = next;
            generation = generation == NO_STAMP ? written.generation() : generation;
        }
        return written.stored();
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
}
