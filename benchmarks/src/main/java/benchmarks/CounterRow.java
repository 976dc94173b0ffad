package benchmarks;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.ratelimit.fixtures.RedisProcess;
import io.lettuce.core.RedisClient;
import io.lettuce.core.api.sync.RedisCommands;
import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.output.ArrayOutput;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.ProtocolKeyword;
import java.util.List;

/** The bound: Redis 8.8's native counter, pipelined over one connection, with no script and no limiter around it. */
final class CounterRow {

    private static final ProtocolKeyword INCREX = () -> "INCREX".getBytes(US_ASCII);

    private CounterRow() {}

    static void run(String program) {
        // Left running, since the clients would log each failed reconnection. The benchmark ends its child processes.
        RedisProcess redis = RedisProcess.startProgram(program);
        String[] ids = Contenders.IDS;
        RedisCommands<String, String> bare =
                RedisClient.create(redis.uri()).connect().sync();
        Contenders.throughput(new Row(List.of(redis), "One bucket, against a bare counter")
                .add(
                        Ours.NAME,
                        Contenders.on(
                                Contenders.MANY,
                                ids.length,
                                new Ours(Deployment.of(redis)).bucket("one", ids, Contender.AMPLE)))
                .add(
                        "INCREX",
                        Contenders.on(
                                Contenders.MANY,
                                ids.length,
                                caller -> bare.dispatch(
                                                INCREX,
                                                new ArrayOutput<>(StringCodec.UTF8),
                                                new CommandArgs<>(StringCodec.UTF8)
                                                        .addKey(ids[caller])
                                                        .add("UBOUND")
                                                        .add(Contender.AMPLE)
                                                        .add("EX")
                                                        .add(60)
                                                        .add("ENX"))
                                        .get(1)
                                        .equals(1L)))
                .run(Pace.WARM_UP.multipliedBy(3), Pace.TURN));
    }
}
