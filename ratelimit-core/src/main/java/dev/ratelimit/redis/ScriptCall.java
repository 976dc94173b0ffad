package dev.ratelimit.redis;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.outage.Answer;
import dev.ratelimit.internal.outage.WriteBack;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.output.ByteArrayOutput;
import io.lettuce.core.protocol.AsyncCommand;
import io.lettuce.core.protocol.Command;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.CommandType;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** The decisions, or else the write-backs, that share one run of the script: builds the command, and reads the reply. */
final class ScriptCall {

    /** In the order of the script's numbers. */
    enum Status {
        OK,
        /** It ran, and replaced a damaged value. */
        REPLACED,
        /** It did not run: the calendar periods that were sent along do not hold Redis's time. */
        WRONG_PERIODS,
        /** It did not run: its deadline had passed. */
        TOO_LATE,
        /** It did not run: the witness is not on that server. */
        NO_WITNESS
    }

    /** What the script returned. */
    record Reply(long time, Status status, ByteBuffer readings) {

        private static final Status[] STATUSES = Status.values();

        static Reply of(byte[] bytes) {
            ByteBuffer output = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
            return new Reply((long) output.getDouble(), STATUSES[output.get()], output);
        }
    }

    private static final int HEADER_BYTES = 8 + 8 + 1;
    private static final short WRITE_BACKS = 0;
    private static final int WRITE_BACK_BYTES = 2 + 4 + 10 * 8;
    private static final Digest MARKS = Digest.of("write-back marks");

    final List<Request> requests = new ArrayList<>();

    /** When it was last sent, in ticks, on the local clock, and by {@link System#nanoTime()}. */
    long sentTick;

    long sentMillis;
    long sentNanos;

    private int operationCount;

    void add(Request request) {
        requests.add(request);
        operationCount += request.size();
    }

    /** The tick after which nobody waits for the reply. */
    long deadline() {
        long latest = 0;
        for (Request request : requests) {
            latest = Math.max(latest, request.deadline);
        }
        return latest;
    }

    /**
     * Builds the command.
     *
     * @param withSource whether it loads the script as well, which needs no other permission
     * @param deadline on Redis's clock, or 0 for none
     * @param witness a key that must be on the server if the call spans hash tags
     */
    AsyncCommand<byte[], byte[], byte[]> command(
            Script script, boolean withSource, long deadline, byte @Nullable [] witness) {
        Collection<Digest> keys;
        ByteBuffer input;
        if (requests.get(0).writeBack == null) {
            OperationCodec codec =
                    new OperationCodec(operationCount, script.clock().millis());
            for (Request request : requests) {
                codec.add(request.operations);
            }
            keys = codec.keys();
            input = OperationCodec.buffer(HEADER_BYTES + codec.mostBytes());
            codec.writeTo(input.position(HEADER_BYTES));
        } else {
            keys = new ArrayList<>();
            input = OperationCodec.buffer(HEADER_BYTES + 2 + requests.size() * WRITE_BACK_BYTES);
            input.position(HEADER_BYTES).putShort(WRITE_BACKS);
            for (Request request : requests) {
                put(requireNonNull(request.writeBack), keys, input);
            }
        }
        boolean witnessed = witness != null && spansTags(keys);
        input.putDouble(0, (double) script.clock().scriptTime())
                .putDouble(8, (double) deadline)
                .put(16, (byte) (witnessed ? 1 : 0));

        CommandArgs<byte[], byte[]> arguments = new CommandArgs<>(ByteArrayCodec.INSTANCE)
                .add(withSource ? Script.SOURCE : Script.SHA)
                .add(keys.size() + (witnessed ? 1 : 0));
        keys.forEach(key -> arguments.add(script.keys().name(key)));
        if (witnessed) {
            arguments.add(witness);
        }
        byte[] bytes = new byte[input.position()];
        input.get(0, bytes);
        arguments.add(bytes);
        return new AsyncCommand<>(new Command<>(
                withSource ? CommandType.EVAL : CommandType.EVALSHA,
                new ByteArrayOutput<>(ByteArrayCodec.INSTANCE),
                arguments));
    }

    /** Hands each request its part of the output of a script that ran. */
    void answer(Reply reply) {
        for (Request request : requests) {
            request.finish(
                    new Answer.Readings(OperationCodec.readings(request.operations, reply.readings(), reply.time())));
        }
    }

    void finish(Answer answer) {
        requests.forEach(request -> request.finish(answer));
    }

    void retry(Request.@Nullable Redirect redirect) {
        requests.forEach(request -> request.retry(redirect));
    }

    private static void put(WriteBack usage, Collection<Digest> keys, ByteBuffer input) {
        WriteBack.Target target = usage.target();
        keys.add(usage.caller().within(target.group()));
        keys.add(usage.identity().within(MARKS));
        input.put(OperationCodec.kind(target.algorithm()))
                .putInt((int) target.identity().low())
                .put((byte) (target.anchored() ? 1 : 0));
        LongStream.of(target.size(), target.refill(), target.period(), target.periodStart())
                .forEach(number -> input.putDouble((double) number));
        input.putLong(usage.id());
        LongStream.of(usage.until(), usage.amount(), usage.forced(), usage.doubtful(), usage.least())
                .forEach(number -> input.putDouble((double) number));
    }

    private static boolean spansTags(Collection<Digest> keys) {
        long first = Keys.tagNumber(keys.iterator().next());
        for (Digest key : keys) {
            if (Keys.tagNumber(key) != first) {
                return true;
            }
        }
        return false;
    }
}
