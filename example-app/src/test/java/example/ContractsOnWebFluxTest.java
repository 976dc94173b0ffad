package example;

import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.redis.RedisStore;
import org.junit.jupiter.api.AutoClose;
import org.springframework.boot.WebApplicationType;
import twin.WebFluxTwin;

/** The same promises from the same YAML, on the other web stack. */
class ContractsOnWebFluxTest extends Contracts {

    @AutoClose
    private final RedisProcess redis = RedisProcess.start();

    @Override
    Instances start() {
        return Instances.onRedis(WebFluxTwin.class, WebApplicationType.REACTIVE, () -> RedisStore.builder(redis.uri()));
    }
}
