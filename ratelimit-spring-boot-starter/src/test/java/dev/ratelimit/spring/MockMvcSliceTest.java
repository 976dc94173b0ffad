package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.spring.test.AutoConfigureRateLimits;
import dev.ratelimit.spring.test.RateLimitTester;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.webmvc.test.autoconfigure.WebMvcTest;
import org.springframework.context.annotation.Configuration;
import org.springframework.http.ResponseEntity;
import org.springframework.test.web.servlet.assertj.MockMvcTester;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** A user's own slice test, with production settings that name a Redis. */
@WebMvcTest(
        properties = {
            "ratelimit.store=redis",
            "management.endpoints.web.exposure.include=ratelimit",
            "management.endpoint.ratelimit.access=unrestricted",
            "ratelimit.policies.p.paths=/later",
            "ratelimit.policies.p.limits.l=1/month",
            "ratelimit.policies.p.refund-on=5xx"
        })
@AutoConfigureRateLimits
class MockMvcSliceTest {

    @Configuration
    @RestController
    static class Comments {

        @RateLimited(rate = "1/min", key = "param:user")
        @PostMapping("/comments")
        String post(@RequestParam List<String> user) {
            return user.toString();
        }

        @GetMapping("/later")
        Callable<ResponseEntity<Void>> later(@RequestParam int status) {
            return () -> ResponseEntity.status(status).build();
        }
    }

    @Autowired
    MockMvcTester mvc;

    @Autowired
    RateLimitTester limits;

    @BeforeEach
    void forgetUsage() {
        limits.reset();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void eachTestStartsAfreshAndCanMoveTheClock(int minutes) {
        assertThat(mvc.post().uri("/comments").formField("user", "ann"))
                .hasStatusOk()
                .hasBodyTextEqualTo("[ann]");
        assertThat(mvc.post().uri("/comments").param("user", "ANN"))
                .hasStatus(429)
                .hasHeader("Retry-After", "60");

        limits.advance(Duration.ofMinutes(minutes));

        assertThat(mvc.post().uri("/comments").param("user", "ann")).hasStatusOk();
    }

    @Test
    void aMonthCanBeEnded() {
        limits.setTime(Instant.parse("2030-02-28T23:59:00Z"));

        assertThat(mvc.get().uri("/later?status=500")).hasStatus(500);
        assertThat(mvc.get().uri("/later?status=200")).hasStatusOk();
        assertThat(mvc.get().uri("/later?status=200")).hasStatus(429).hasHeader("Retry-After", "60");
    }
}
