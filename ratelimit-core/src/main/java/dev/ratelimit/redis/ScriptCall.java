package dev.ratelimit.redis;

import dev.ratelimit.store.Action;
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
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The requests that share one run of {@code decide.lua}: writes its input and reads its output. */
final class ScriptCall {

    private static final RareWarning DAMAGE =
            new RareWarning("A rate-limit key in Redis held a foreign or damaged value, so its count has started again."
                    + " If another program writes under the key prefix, change the prefix");

    private static final int WRITE_BACK = 6;
    private static final int REPLACED = 1;
    private static final int WRONG_PERIODS = 2;
    private static final int MAX_METER_BYTES = 61;
    private static final int MAX_OPERATION_BYTES = 43;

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
            // Last to first: the script charges and answers on its way back.
            for (int i = request.operations.size() - 1; i >= 0; i--) {
                Operation operation = request.operations.get(i);
                Meter meter = operation.meter();
                Digest value = operation.caller().within(meter.group());
                int knownKeys = keys.size();
                int key = number(keys, value);
                int meterNumber = number(meters, meter);
                if (meterNumber > meterOrder.size()) {
                    meterOrder.add(meter);
                }
                operations.put(code(operation.action(), request.writeBack));
                operations.put(key > knownKeys ? (byte) (value.low() | 1) : 0).put((byte) (i > 0 ? 1 : 0));
                operations.putShort((short) key).putShort((short) meterNumber).putDouble((double) operation.amount());
                putChange(operations, operation, request.writeBack);
            }
        }

        ByteBuffer input = buffer(10 + meterOrder.size() * MAX_METER_BYTES + operations.position());
        input.putDouble((double) script.clock().scriptTime()).putShort((short) meterOrder.size());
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
        long time = whole(output);
        int status = output.get();
        script.clock().heard(time, sentAt);
        if (status == WRONG_PERIODS) {
            answerAll(Answer.Failed.TRY_AGAIN);
            return;
        }
        for (Request request : requests) {
            Reading[] readings = new Reading[request.operations.size()];
            for (int i = 0; i < readings.length; i++) {
                readings[i] = new Reading(whole(output), whole(output), whole(output), time);
            }
            request.answer(new Answer.Readings(Arrays.asList(readings)));
        }
        if (status == REPLACED) {
            DAMAGE.occurred();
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
        input.put((byte) kind).putInt((int) meter.identity().low());
        input.putDouble((double) meter.size())
                .putDouble((double) meter.refill())
                .putDouble((double) meter.period());
        Periods calendar = meter.calendar();
        if (calendar != null) {
            Periods.Bounds bounds = calendar.around(script.clock().millis());
            for (long bound : new long[] {bounds.previousStart(), bounds.start(), bounds.end(), bounds.nextEnd()}) {
                input.putDouble((double) bound);
            }
        }
    }

    private static byte code(Action action, @Nullable WriteBack writeBack) {
        if (writeBack != null) {
            return WRITE_BACK;
        }
        return switch (action) {
            case ENFORCE -> 1;
            case SHADOW -> 2;
            case PEEK -> 3;
            case REFUND -> 4;
            case RESET -> 5;
        };
    }

    /** What a write-back, a refund or a reset adds: when the usage was charged, until when, a mark and its number. */
    private static void putChange(ByteBuffer input, Operation operation, @Nullable WriteBack writeBack) {
        Reading receipt = operation.receipt();
        if (writeBack != null) {
            int mark = writeBack.node() ^ (int) operation.meter().identity().low();
            input.putDouble(0)
                    .putDouble((double) writeBack.periodEnd())
                    .putInt(mark)
                    .putDouble((double) writeBack.number());
        } else if (receipt != null) {
            input.putDouble((double) receipt.time())
                    .putDouble((double) receipt.resetAt())
                    .putInt(0)
                    .putDouble(0);
        } else if (operation.action() == Action.RESET) {
            input.putDouble(0).putDouble(0).putInt(0).putDouble(0);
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

    /** Rounds up, since a damaged value may hold a fraction. */
    private static long whole(ByteBuffer output) {
        return (long) Math.ceil(output.getDouble());
    }
}
