package dev.ratelimit.redis;

import dev.ratelimit.Algorithm;
import dev.ratelimit.OnOutage;
import dev.ratelimit.memory.MemoryStore;
import dev.ratelimit.store.Action;
import dev.ratelimit.store.Operation;
import dev.ratelimit.store.Reading;
import dev.ratelimit.store.Verdict;
import java.util.ArrayList;
import java.util.List;

/** Decides in memory for a server that is away, starting from the usage that this node last saw there. */
final class LocalFallback {

    private final MemoryStore memory;
    private final PendingWriteBacks ledger;

    LocalFallback(MemoryStore memory, PendingWriteBacks ledger) {
        this.memory = memory;
        this.ledger = ledger;
    }

    /** Keeps up with what Redis reports. */
    void follow(List<Operation> operations, List<Reading> readings) {
        memory.mirror(operations, readings);
    }

    /**
     * Decides.
     *
     * @param inDoubt whether Redis may have applied the operations too, so that they must not be written back
     */
    List<Reading> apply(List<Operation> operations, boolean inDoubt) {
        boolean blocked = operations.stream().anyMatch(LocalFallback::blocks);
        List<Reading> local = memory.apply(operations.stream()
                        .map(operation -> blocked || !countsLocally(operation) ? operation.peek() : operation)
                        .toList())
                .join();

        List<Reading> readings = new ArrayList<>(local.size());
        for (int i = 0; i < local.size(); i++) {
            Operation operation = operations.get(i);
            Reading reading = local.get(i);
            readings.add(
                    blocks(operation)
                            ? reading.with(reading.time(), Reading.Source.NONE)
                            : reading.with(
                                    countsLocally(operation) ? reading.fitsAt() : Reading.FITS, Reading.Source.LOCAL));
        }
        Verdict verdict = Verdict.of(operations, readings);
        for (int i = 0; i < operations.size(); i++) {
            Operation operation = operations.get(i);
            Reading reading = readings.get(i);
            Reading receipt = operation.receipt();
            if (operation.meter().algorithm() != Algorithm.QUOTA) {
                continue;
            }
            if (receipt != null && !inDoubt && receipt.source() != Reading.Source.LOCAL_ONLY) {
                ledger.record(operation, -operation.amount(), receipt.resetAt(), true);
            } else if (verdict.charges(operation.action())
                    && (inDoubt
                            || !ledger.record(
                                    operation,
                                    operation.amount(),
                                    reading.resetAt(),
                                    reading.level() > operation.amount()))) {
                readings.set(i, reading.with(reading.fitsAt(), Reading.Source.LOCAL_ONLY));
            }
        }
        return readings;
    }

    private static boolean blocks(Operation operation) {
        return operation.action() == Action.ENFORCE && operation.meter().onOutage() == OnOutage.UNAVAILABLE;
    }

    private static boolean countsLocally(Operation operation) {
        return operation.action() != Action.RESET && operation.meter().onOutage() != OnOutage.ADMIT;
    }
}
