package dev.ratelimit.redis;

import dev.ratelimit.Algorithm;
import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Meter;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Periods;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.internal.Ticket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Writes the limits and operations of one script call as {@code decide.lua} reads them, and reads its readings. */
final class OperationCodec {

    private static final int MAX_METER_BYTES = 62;
    private static final int MAX_OPERATION_BYTES = 42;
    private static final int MORE = 1;
    private static final int TICKET = 2;
    private static final byte PAUSE = 6;

    private final Map<Digest, Integer> keys;
    private final IdentityHashMap<Meter, Integer> meters = new IdentityHashMap<>(4);
    private final List<Meter> meterOrder = new ArrayList<>();
    private final ByteBuffer operations;
    private final long now;

    /** The time is an estimate of Redis's, and only chooses the calendar periods that are sent along. */
    OperationCodec(int operationCount, long now) {
        this.keys = new LinkedHashMap<>(2 * operationCount);
        this.operations = buffer(operationCount * MAX_OPERATION_BYTES);
        this.now = now;
    }

    void add(List<Operation> decision) {
        // Last to first: the script charges and answers on its way back.
        for (int i = decision.size() - 1; i >= 0; i--) {
            Operation operation = decision.get(i);
            Meter meter = operation.meter();
            int meterNumber = number(meters, meter);
            if (meterNumber > meterOrder.size()) {
                meterOrder.add(meter);
            }
            Ticket ticket = operation.ticket();
            operations.put(code(operation.action()));
            int key = putKey(operation.caller().within(meter.group()));
            operations.put((byte) ((i > 0 ? MORE : 0) + (ticket == null ? 0 : TICKET)));
            operations.putShort((short) key).putShort((short) meterNumber);
            operations.putDouble((double) (operation.holder() == 0 ? operation.amount() : operation.holder()));
            if (operation.action() == Action.REFUND || operation.action() == Action.RESET) {
                Reading receipt = operation.receipt();
                operations.putDouble(receipt == null ? 0 : (double) receipt.time());
                operations.putDouble(receipt == null ? 0 : (double) receipt.resetAt());
            }
            if (ticket != null) {
                int queue = putKey(operation.queue());
                operations.putShort((short) queue);
                operations.putDouble((double) ticket.number()).putDouble((double) ticket.patience());
                operations.putDouble((double) ticket.headStart());
            }
        }
    }

    /** Numbers a key, and writes the shift of its grid of expiries if this is its first use, or else 0. */
    private int putKey(Digest value) {
        int knownKeys = keys.size();
        int key = number(keys, value);
        operations.put(key > knownKeys ? (byte) (value.low() | 1) : 0);
        return key;
    }

    /** The stored values that the operations touch, in the order of the script's keys. */
    Set<Digest> keys() {
        return keys.keySet();
    }

    int mostBytes() {
        return 2 + meterOrder.size() * MAX_METER_BYTES + operations.position();
    }

    void writeTo(ByteBuffer input) {
        input.putShort((short) meterOrder.size());
        meterOrder.forEach(meter -> putMeter(input, meter));
        input.put(operations.flip());
    }

    static List<Reading> readings(List<Operation> decision, ByteBuffer output, long time) {
        Reading[] readings = new Reading[decision.size()];
        for (int i = 0; i < readings.length; i++) {
            readings[i] = new Reading(whole(output), whole(output), whole(output), time);
        }
        return Arrays.asList(readings);
    }

    /** The script's number for an algorithm. */
    static byte kind(Algorithm algorithm) {
        return switch (algorithm) {
            case TOKEN_BUCKET, LEAKY_BUCKET -> 1;
            case FIXED_WINDOW -> 2;
            case QUOTA -> 3;
            case SLIDING_WINDOW -> 4;
            case CONCURRENCY -> 5;
        };
    }

    private void putMeter(ByteBuffer input, Meter meter) {
        input.put(meter.isPause() ? PAUSE : kind(meter.algorithm()))
                .putInt((int) meter.identity().low());
        input.putDouble((double) meter.size())
                .putDouble((double) meter.refill())
                .putDouble((double) meter.period());
        Periods calendar = meter.calendar();
        if (calendar != null) {
            Periods.Bounds bounds = calendar.around(now);
            for (long bound : new long[] {bounds.previousStart(), bounds.start(), bounds.end(), bounds.nextEnd()}) {
                input.putDouble((double) bound);
            }
            input.put((byte) (calendar.isAnchored() ? 1 : 0));
        }
    }

    private static byte code(Action action) {
        return switch (action) {
            case ENFORCE -> 1;
            case SHADOW -> 2;
            case PEEK -> 3;
            case REFUND -> 4;
            case RESET -> 5;
            case FORCE -> 6;
            case QUEUE -> 7;
            case LEAVE -> 8;
        };
    }

    /** Numbers things from 1, in the order in which they first appear. */
    private static <T> int number(Map<T, Integer> numbers, T thing) {
        Integer known = numbers.putIfAbsent(thing, numbers.size() + 1);
        return known == null ? numbers.size() : known;
    }

    static ByteBuffer buffer(int capacity) {
        return ByteBuffer.allocate(capacity).order(ByteOrder.LITTLE_ENDIAN);
    }

    /** Rounds up, since a damaged value may hold a fraction. */
    private static long whole(ByteBuffer output) {
        return (long) Math.ceil(output.getDouble());
    }
}
