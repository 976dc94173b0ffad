package consumer;

import dev.ratelimit.spring.test.AutoConfigureRateLimits;
import dev.ratelimit.spring.test.RateLimitTester;
import java.time.Duration;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.test.web.reactive.server.WebTestClient;

/** The slice's annotation is in another package in each Boot. */
@AutoConfigureRateLimits
abstract class Slice {

    @Test
    void theLimitsApplyOnTheTestsClock(@Autowired WebTestClient client, @Autowired RateLimitTester limits) {
        Supplier<WebTestClient.ResponseSpec> comments = () -> client.get()
                .uri("/comments")
                .headers(headers -> headers.setBasicAuth("user", "secret"))
                .exchange();
        comments.get().expectStatus().isOk();
        comments.get().expectStatus().isOk();
        comments.get().expectStatus().isEqualTo(429).expectHeader().valueEquals("Retry-After", "3600");

        limits.advance(Duration.ofHours(1));

        comments.get().expectHeader().valueEquals("RateLimit-Remaining", "1");
    }
}
