package benchmarks;

import dev.ratelimit.Caller;
import dev.ratelimit.spring.Costs;
import dev.ratelimit.spring.RateLimited;
import java.util.Map;
import org.springframework.context.support.GenericApplicationContext;

/** A bean method with an expression for its key. A refusal throws, and so ends the benchmark. */
final class MethodDoor extends Door {

    public static class Service {
        @RateLimited(value = "api", key = "#caller")
        public boolean call(Caller caller, Costs costs) {
            costs.report("tokens", 40);
            return costs != Costs.NONE;
        }
    }

    MethodDoor(Map<String, Object> properties, Class<?>... beans) {
        super(new GenericApplicationContext());
        context.registerBean(Service.class);
        start(properties, beans);
    }

    @Override
    Turn requests(int atOnce, byte[] json) {
        Service service = context.getBean(Service.class);
        return new Threads(atOnce).on(IDS.length, (thread, caller) -> service.call(caller(IDS[caller]), Costs.NONE));
    }
}
