package consumer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.spring.Policies;
import dev.ratelimit.spring.RateLimitExceededException;
import dev.ratelimit.spring.RateLimited;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.context.annotation.Import;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;
import org.springframework.test.context.bean.override.mockito.MockitoBean;
import org.springframework.util.ClassUtils;

@SpringBootTest(properties = {"ratelimit.policies.mail.limits.provider=1/h", "ratelimit.redis.timeout=10s"})
class WorkerTest {

    @SpringBootApplication
    @EnableScheduling
    @Import({Mailer.class, Billing.class})
    static class Worker {}

    record Mail(String tenant) {}

    static class Mailer {

        static final AtomicInteger POLLS = new AtomicInteger();

        @RateLimited(value = "mail", key = "#mail.tenant")
        void send(Mail mail) {}

        @RateLimited(rate = "1/h")
        CompletableFuture<String> sendLater() {
            return CompletableFuture.completedFuture("sent");
        }

        @Scheduled(fixedDelay = 100)
        @RateLimited(rate = "2/h")
        void poll() {
            POLLS.incrementAndGet();
        }
    }

    static class Billing {
        @RateLimited(rate = "1/h")
        void charge() {}
    }

    /** A mock has no proxy, and must not stop the start-up. */
    @MockitoBean
    Billing billing;

    @DynamicPropertySource
    static void redis(DynamicPropertyRegistry properties) {
        properties.add("ratelimit.redis.url", RedisProcess.shared()::url);
    }

    @Test
    void policiesWorkWithNoWebClassAtAll(@Autowired RateLimiter limiter, @Autowired Policies policies) {
        Caller tenant = Caller.of("tenant", "acme");

        assertThat(limiter.tryAcquire(policies.get("mail"), tenant).admitted()).isTrue();
        assertThat(limiter.tryAcquire(policies.get("mail"), tenant).admitted()).isFalse();
        assertThat(new String[] {
                    "jakarta.servlet.Filter",
                    "org.springframework.http.HttpHeaders",
                    "org.springframework.security.core.Authentication"
                })
                .noneMatch(name -> ClassUtils.isPresent(name, null));
    }

    @Test
    void methodsAreLimitedOnRedis(@Autowired Mailer mailer) {
        mailer.send(new Mail("a"));
        mailer.send(new Mail("b"));

        assertThatExceptionOfType(RateLimitExceededException.class).isThrownBy(() -> mailer.send(new Mail("a")));
        assertThat(mailer.sendLater().join()).isEqualTo("sent");
        assertThat(mailer.sendLater().handle((value, failure) -> failure).join())
                .isInstanceOf(RateLimitExceededException.class);
        assertThat(RedisProcess.shared().admin().dbsize()).isPositive();
    }

    @Test
    void aScheduledTaskGoesThroughTheProxy() {
        await().during(Duration.ofMillis(500)).until(() -> Mailer.POLLS.get() == 2);
    }
}
