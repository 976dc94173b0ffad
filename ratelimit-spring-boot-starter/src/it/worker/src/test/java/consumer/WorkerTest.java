package consumer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Caller;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.spring.Policies;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.util.ClassUtils;

@SpringBootTest(properties = "ratelimit.policies.mail.limits.provider=1/h")
class WorkerTest {

    @SpringBootApplication
    static class Worker {}

    @Test
    void policiesWorkWithNoWebClassAtAll(@Autowired RateLimiter limiter, @Autowired Policies policies) {
        Caller tenant = Caller.of("tenant", "acme");

        assertThat(limiter.tryAcquire(policies.get("mail"), tenant).admitted()).isTrue();
        assertThat(limiter.tryAcquire(policies.get("mail"), tenant).admitted()).isFalse();
        assertThat(ClassUtils.isPresent("jakarta.servlet.Filter", null)).isFalse();
    }
}
