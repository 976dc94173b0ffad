package dev.ratelimit.redis;

import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.output.ByteArrayOutput;
import io.lettuce.core.protocol.AsyncCommand;
import io.lettuce.core.protocol.Command;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.CommandType;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;

/** The requests that share one run of the script: builds the command, and hands out the reply. */
final class ScriptCall {

    private static final RareWarning DAMAGE =
            new RareWarning("A rate-limit key in Redis held a foreign or damaged value, so its count has started again."
                    + " If another program writes under the key prefix, change the prefix");

    private static final int REPLACED = 1;
    private static final int WRONG_PERIODS = 2;
    private static final int HEADER_BYTES = 8;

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
        OperationCodec codec = new OperationCodec(operationCount, script.clock().millis());
        for (Request request : requests) {
            codec.add(request.operations, request.writeBack);
        }
        ByteBuffer input = OperationCodec.buffer(HEADER_BYTES + codec.mostBytes());
        input.putDouble((double) script.clock().scriptTime());
        codec.writeTo(input);

        CommandArgs<byte[], byte[]> arguments = new CommandArgs<>(ByteArrayCodec.INSTANCE)
                .add(withSource ? Script.SOURCE : Script.SHA)
                .add(codec.keys().size());
        codec.keys().forEach(key -> arguments.add(script.keys().name(key)));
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
        long time = (long) output.getDouble();
        int status = output.get();
        script.clock().heard(time, sentAt);
        if (status == WRONG_PERIODS) {
            answerAll(Answer.Failed.TRY_AGAIN);
            return;
        }
        for (Request request : requests) {
            request.answer(new Answer.Readings(OperationCodec.readings(request.operations, output, time)));
        }
        if (status == REPLACED) {
            DAMAGE.occurred();
        }
    }

    void answerAll(Answer answer) {
        requests.forEach(request -> request.answer(answer));
    }
}
