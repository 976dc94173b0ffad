package dev.ratelimit.redis;

import dev.ratelimit.store.Digest;
import dev.ratelimit.store.Meter;
import dev.ratelimit.store.Operation;
import dev.ratelimit.store.Periods;
import dev.ratelimit.store.Reading;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.output.ByteArrayOutput;
import io.lettuce.core.protocol.AsyncCommand;
import io.lettuce.core.protocol.Command;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.CommandType;
import java.lang.System.Logger;
import java.lang.System.Logger.Level;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The requests that share one run of {@code decide.lua}: writes its input and reads its output. */
final class ScriptCall {

    private static final Logger LOG = System.getLogger(RedisStore.class.getName());
    private static final long WARNING_INTERVAL_MILLIS = 60_000;
    private static final AtomicLong lastWarning = new AtomicLong();

    private static final int WRITE_BACK = 6;
    private static final int MARK_KIND = 0x7F;
    private static final int REPLACED = 1;
    private static final int WRONG_PERIODS = 2;
    private static final int MAX_METER_BYTES = 54;
    private static final int MAX_OPERATION_BYTES = 33;

    final List<Request> requests = new ArrayList<>();
    private final Script script;
    private int operationCount;
    private long sentAt;

    ScriptCall(Script script) {
        this.script = script;
    }

    void add(Request request) {
        requests.add(request);
        operationCount += request.operations.size();
    }

    /** Builds the command. With {@code withSource} it loads the script as well, which needs no other permission. */
    AsyncCommand<byte[], byte[], byte[]> command(boolean withSource) {
        sentAt = script.clock().localMillis();
        Map<Digest, Integer> keys = new LinkedHashMap<>(2 * operationCount);
        IdentityHashMap<Meter, Integer> meters = new IdentityHashMap<>(4);
        List<Meter> meterOrder = new ArrayList<>();
        ByteBuffer operations = buffer(operationCount * MAX_OPERATION_BYTES);
        for (Request request : requests) {
            int left = request.operations.size();
            for (Operation operation : request.operations) {
                Meter meter = operation.meter();
                int key = number(keys, operation.caller().within(meter.group()));
                int meterNumber = number(meters, meter);
                if (meterNumber > meterOrder.size()) {
                    meterOrder.add(meter);
                }
                putOperation(operations, operation, request.writeBack, --left == 0, key, meterNumber);
            }
        }

        ByteBuffer input = buffer(8 + meterOrder.size() * MAX_METER_BYTES + operations.position());
        putUnsigned(input, script.clock().scriptTime(), 6).putShort((short) meterOrder.size());
        meterOrder.forEach(meter -> putMeter(input, meter));
        input.put(operations.flip());

        CommandArgs<byte[], byte[]> arguments = new CommandArgs<>(ByteArrayCodec.INSTANCE)
                .add(withSource ? Script.SOURCE : Script.SHA)
                .add(keys.size());
        keys.keySet().forEach(key -> arguments.add(script.keys().name(key)));
        byte[] bytes = new byte[input.flip().remaining()];
        input.get(bytes);
        arguments.add(bytes);
        return new AsyncCommand<>(new Command<>(
                withSource ? CommandType.EVAL : CommandType.EVALSHA,
                new ByteArrayOutput<>(ByteArrayCodec.INSTANCE),
                arguments));
    }

    /** Hands each request its part of the script's output. */
    void answer(byte[] reply) {
        ByteBuffer output = ByteBuffer.wrap(reply).order(ByteOrder.LITTLE_ENDIAN);
        long time = getTime(output);
        int status = output.get();
        script.clock().heard(time, sentAt);
        if (status == WRONG_PERIODS) {
            answerAll(Answer.Failed.TRY_AGAIN);
            return;
        }
        for (Request request : requests) {
            Reading[] readings = new Reading[request.operations.size()];
            for (int i = 0; i < readings.length; i++) {
                readings[i] = new Reading((long) output.getDouble(), getTime(output), getTime(output), time);
            }
            request.answer(new Answer.Readings(Arrays.asList(readings)));
        }
        if (status == REPLACED && Math.abs(time - lastWarning.get()) > WARNING_INTERVAL_MILLIS) {
            lastWarning.set(time);
            LOG.log(
                    Level.WARNING,
                    "A rate-limit key in Redis held a foreign or damaged value, so its count has started again."
                            + " If another program writes under the key prefix, change the prefix");
        }
    }

    void answerAll(Answer answer) {
        requests.forEach(request -> request.answer(answer));
    }

    private void putMeter(ByteBuffer input, Meter meter) {
        int kind = switch (meter.kind()) {
            case BUCKET -> 1;
            case FIXED_WINDOW -> 2;
            case QUOTA -> 3;
            case SLIDING_WINDOW -> 4;
        };
        // The kind, and then the id: the kind again, and 32 bits of the identity.
        input.put((byte) kind).put((byte) kind).putInt((int) meter.identity().low());
        input.putDouble((double) meter.size())
                .putDouble((double) meter.refill())
                .putDouble((double) meter.period());
        Periods calendar = meter.calendar();
        if (calendar != null) {
            Periods.Bounds bounds = calendar.around(script.clock().millis());
            for (long bound : new long[] {bounds.previousStart(), bounds.start(), bounds.end(), bounds.nextEnd()}) {
                putUnsigned(input, bound, 6);
            }
        }
    }

    private static void putOperation(
            ByteBuffer input, Operation operation, @Nullable WriteBack writeBack, boolean last, int key, int meter) {
        int action = switch (operation.action()) {
            case ENFORCE -> 1;
            case SHADOW -> 2;
            case PEEK -> 3;
            case REFUND -> 4;
            case RESET -> 5;
        };
        input.put((byte) (writeBack == null ? action : WRITE_BACK)).put((byte) (last ? 1 : 0));
        input.putShort((short) key).putShort((short) meter).putDouble((double) operation.amount());
        Reading receipt = operation.receipt();
        if (writeBack != null) {
            putUnsigned(input, writeBack.periodEnd(), 6);
            input.put((byte) MARK_KIND)
                    .putInt(writeBack.node()
                            ^ (int) operation.meter().identity().low());
            input.putDouble((double) writeBack.number());
        } else if (receipt != null) {
            putUnsigned(putUnsigned(input, receipt.time(), 6), receipt.resetAt(), 6);
        }
    }

    /** Numbers things from 1, in the order in which they first appear. */
    private static <T> int number(Map<T, Integer> numbers, T thing) {
        Integer known = numbers.putIfAbsent(thing, numbers.size() + 1);
        return known == null ? numbers.size() : known;
    }

    private static ByteBuffer buffer(int capacity) {
        return ByteBuffer.allocate(capacity).order(ByteOrder.LITTLE_ENDIAN);
    }

    private static ByteBuffer putUnsigned(ByteBuffer buffer, long value, int bytes) {
        for (int i = 0; i < bytes; i++) {
            buffer.put((byte) (value >>> (8 * i)));
        }
        return buffer;
    }

    private static long getTime(ByteBuffer buffer) {
        return Integer.toUnsignedLong(buffer.getInt()) | ((long) Short.toUnsignedInt(buffer.getShort()) << 32);
    }
}
