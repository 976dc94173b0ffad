package consumer;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.fixtures.Http;
import dev.ratelimit.spring.test.AutoConfigureRateLimits;
import dev.ratelimit.spring.test.RateLimitTester;
import java.time.Duration;
import java.util.Base64;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.server.LocalServerPort;

@SpringBootTest(webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT, properties = "ratelimit.store=redis")
@AutoConfigureRateLimits
class TesterTest {

    @Test
    void theTestsClockAndStoreReplaceTheRealOnes(@LocalServerPort int port, @Autowired RateLimitTester limits) {
        Http http = new Http(port);
        String user = "Authorization: Basic " + Base64.getEncoder().encodeToString("user:secret".getBytes(UTF_8));
        assertThat(http.statuses(3, "/comments", user)).containsExactly(200, 200, 429);

        limits.advance(Duration.ofHours(1));

        assertThat(http.get("/comments", user).budget()).isEqualTo("200 2/1/3600");
    }
}
