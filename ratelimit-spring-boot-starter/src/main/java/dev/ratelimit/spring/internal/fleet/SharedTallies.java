package dev.ratelimit.spring.internal.fleet;

import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Naming;
import dev.ratelimit.internal.SharedTable;
import dev.ratelimit.store.Store;
import java.io.DataInputStream;
import java.io.IOException;
import java.security.SecureRandom;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The instances' tallies in the store: for each instance and minute a row of traffic, and a row of callers that expires
 * sooner. Thread-safe. Blocks.
 *
 * <p>Whoever writes to a table also fetches the others' changes to it. So the instances spread over several tables, and
 * only one that is asked for a report reads them all.
 */
final class SharedTallies {
    private static final int TABLES = 32;
    private static final int MAX_ROWS = 4_000;

    /** One row's part of a tally. */
    record Part(long instance, long minute, Tally<CallerKey> tally) {}

    private final long self = new SecureRandom().nextLong();
    private final List<SharedTable> tables;

    SharedTallies(Store store) {
        tables = IntStream.range(0, TABLES)
                .mapToObj(i -> store.table("request counts " + i, MAX_ROWS))
                .toList();
    }

    Naming naming() {
        return tables.get(0).naming();
    }

    /** The rows for one minute of this instance. */
    List<SharedTable.Row> rowsOf(long minute, Tally<CallerKey> tally) {
        return List.of(row(minute, tally, false), row(minute, tally, true));
    }

    void write(List<SharedTable.Row> rows) {
        Map<Digest, SharedTable.Edit> edits = new HashMap<>();
        rows.forEach(row -> edits.put(row.key(), current -> row));
        tables.get(Math.floorMod(self, TABLES)).updateAll(edits, new HashMap<>());
    }

    /** The other instances' parts. Each is decoded only as the stream comes to it. */
    Stream<Part> others() {
        List<SharedTable.Row> rows =
                tables.stream().flatMap(table -> table.read().stream()).toList();
        return rows.stream()
                .flatMap(row -> Rows.read(row.value(), SharedTallies::read).stream())
                .filter(part -> part.instance() != self);
    }

    private SharedTable.Row row(long minute, Tally<CallerKey> tally, boolean callers) {
        byte[] value = Rows.write(out -> {
            out.writeLong(self);
            out.writeLong(minute);
            out.writeBoolean(callers);
            out.writeInt(tally.policies.size());
            for (Map.Entry<String, Tally.Counts<CallerKey>> policy : tally.policies.entrySet()) {
                Tally.Counts<CallerKey> counts = policy.getValue();
                Rows.writeText(out, policy.getKey());
                if (callers) {
                    FrequentItems.write(counts.busiest, out);
                    FrequentItems.write(counts.mostRefused, out);
                } else {
                    for (int step = 0; step < Tally.STEPS; step++) {
                        out.writeLong(counts.admitted[step]);
                        out.writeLong(counts.refused[step]);
                    }
                }
            }
        });
        long lastMinute = minute + (callers ? Activity.CALLER_MINUTES : Activity.TRAFFIC_MINUTES);
        return new SharedTable.Row(
                Digest.of(Long.toString(self), Long.toString(minute), callers ? "callers" : "traffic"),
                value,
                (lastMinute + 1) * Tally.MINUTE_MILLIS);
    }

    private static Part read(DataInputStream in) throws IOException {
        Part part = new Part(in.readLong(), in.readLong(), new Tally<>());
        boolean callers = in.readBoolean();
        for (int left = in.readInt(); left > 0; left--) {
            Tally.Counts<CallerKey> counts = part.tally().of(Rows.readText(in));
            if (callers) {
                FrequentItems.read(counts.busiest, in);
                FrequentItems.read(counts.mostRefused, in);
            } else {
                for (int step = 0; step < Tally.STEPS; step++) {
                    counts.admitted[step] = in.readLong();
                    counts.refused[step] = in.readLong();
                }
            }
        }
        return part;
    }
}
