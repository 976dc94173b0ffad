package consumer;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.ratelimit.Caller;
import dev.ratelimit.Limit;
import dev.ratelimit.Outcome;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.memory.MemoryStore;
import org.junit.jupiter.api.Test;

class CoreTest {

    @Test
    void theLimiterNeedsNeitherSpringNorLettuce() {
        RateLimiter limiter = new RateLimiter(new MemoryStore());
        Policy policy =
                Policy.of("jobs", Limit.builder("hourly", "1/h").burst(1).build());

        assertEquals(
                Outcome.ADMITTED,
                limiter.tryAcquire(policy, Caller.of("job", "a")).outcome());
        assertEquals(
                Outcome.REFUSED,
                limiter.tryAcquire(policy, Caller.of("job", "a")).outcome());
        assertThrows(ClassNotFoundException.class, () -> Class.forName("org.springframework.core.Ordered"));
        assertThrows(ClassNotFoundException.class, () -> Class.forName("io.lettuce.core.RedisClient"));
    }
}
