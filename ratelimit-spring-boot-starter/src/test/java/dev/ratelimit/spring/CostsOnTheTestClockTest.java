package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.spring.test.AutoConfigureRateLimits;
import dev.ratelimit.spring.test.RateLimitTester;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.webmvc.test.autoconfigure.WebMvcTest;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.test.web.servlet.assertj.MockMvcTester;
import org.springframework.test.web.servlet.assertj.MvcTestResult;

/** Debt, slots, handler time and billing anchors, as an application's own MockMvc test meets them. */
@WebMvcTest(
        properties = {
            "ratelimit.policies.api.paths=/v1/**",
            "ratelimit.policies.api.units.tokens.cost=param:max",
            "ratelimit.policies.api.limits.month.rate=1000/month",
            "ratelimit.policies.api.limits.month.unit=tokens",
            "ratelimit.policies.api.limits.slots.concurrent=1",
            "ratelimit.policies.api.limits.time.rate=5000/min",
            "ratelimit.policies.api.limits.time.unit=milliseconds"
        })
@AutoConfigureRateLimits
class CostsOnTheTestClockTest {

    @Configuration
    @Import(Scripted.class)
    static class Application {}

    @Autowired
    MockMvcTester mvc;

    @Autowired
    RateLimitTester limits;

    @Autowired
    Scripted handlers;

    @BeforeEach
    void startAfresh() {
        limits.reset();
        limits.setTime(Instant.parse("2030-02-09T23:59:00Z"));
    }

    @Test
    void aBillingMonthCanBeEnded() {
        assertThat(get("/v1/a?max=1&report=1000").exchange()).hasStatusOk();
        assertThat(get("/v1/a?max=1").exchange()).hasStatus(429).hasHeader("Retry-After", "60");

        limits.advance(Duration.ofMinutes(1));

        assertThat(get("/v1/a?max=1000").exchange()).hasStatusOk();
    }

    @Test
    void anAsynchronousRequestHoldsItsSlotAndTakesTheClocksTime() throws InterruptedException {
        CompletableFuture<MvcTestResult> slow = CompletableFuture.supplyAsync(get("/v1/a?hold")::exchange);
        Scripted.Held held = handlers.held.take();
        limits.advance(Duration.ofMinutes(5));
        assertThat(get("/v1/a").exchange()).hasStatus(429).hasHeader("Retry-After", "1");

        held.answer().complete("done");

        assertThat(slow.join()).hasStatusOk();
        assertThat(get("/v1/a").exchange()).hasStatus(429).hasHeader("RateLimit-Limit", "5000");
        limits.advance(Duration.ofMinutes(1));
        assertThat(get("/v1/a").exchange()).hasStatusOk();
    }

    @Test
    void aResetFreesTheSlotOfARequestThatATestLeftOpen() {
        get("/v1/a?hold").asyncExchange();
        handlers.held.clear();
        assertThat(get("/v1/a").exchange()).hasStatus(429);

        limits.reset();

        assertThat(get("/v1/a").exchange()).hasStatusOk();
    }

    private MockMvcTester.MockMvcRequestBuilder get(String path) {
        return mvc.get().uri(path).header("Account", "acme").header("Anchor", "2029-05-10T00:00Z");
    }
}
