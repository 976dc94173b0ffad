package benchmarks;

import dev.ratelimit.Caller;
import dev.ratelimit.spring.autoconfigure.RateLimitAutoConfiguration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.Map;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.context.annotation.AnnotatedBeanDefinitionReader;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.core.env.MapPropertySource;

/**
 * A way into the limiter, wired as in an application and called with mock requests. With no server around it,
 * differences of a fraction of a microsecond show.
 */
abstract class Door implements AutoCloseable {

    static final String[] IDS = Contender.ids("account-", 10_000);
    static final String PROOF = "RateLimit-Remaining";

    /** The response header in which the work reports its final cost, which is always 40. */
    static final String TOKENS = "X-Tokens";

    private static final Instant ANCHOR = Instant.parse("2026-01-31T09:00:00Z");

    final GenericApplicationContext context;

    /** Whether callers have a billing anchor. */
    volatile boolean anchored;

    Door(GenericApplicationContext context) {
        this.context = context;
    }

    /** Requests that meet the policy {@code api}, that many at a time. A door that has no body ignores it. */
    abstract Turn requests(int atOnce, byte[] json);

    final void start(Map<String, Object> properties, Class<?>... beans) {
        context.getEnvironment().getPropertySources().addFirst(new MapPropertySource("benchmark", properties));
        ConfigurationPropertySources.attach(context.getEnvironment());
        AnnotatedBeanDefinitionReader reader = new AnnotatedBeanDefinitionReader(context);
        reader.register(beans);
        reader.register(RateLimitAutoConfiguration.class);
        context.refresh();
    }

    final Caller caller(String id) {
        Caller caller = Caller.of("account", id);
        return anchored ? caller.withBillingAnchor(ANCHOR, ZoneOffset.UTC) : caller;
    }

    @Override
    public final void close() {
        context.close();
    }
}
