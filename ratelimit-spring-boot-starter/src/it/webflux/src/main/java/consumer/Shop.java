package consumer;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.spring.Costs;
import dev.ratelimit.spring.RateLimitExceededException;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.ReactiveKeyResolver;
import java.time.Duration;
import java.util.Locale;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.web.bind.annotation.CrossOrigin;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import reactor.core.publisher.Mono;

@SpringBootApplication
@RestController
@CrossOrigin
public class Shop {

    record Question(String model) {}

    @RateLimited(rate = "2/h", key = "ip")
    @GetMapping("/comments")
    Mono<String> comments() {
        return Mono.just("none");
    }

    @PostMapping("/chat")
    Mono<String> chat(@RequestBody Question question, Costs costs) {
        return Mono.delay(Duration.ofMillis(2))
                .map(tick -> question.model())
                .doOnNext(answer -> costs.report("tokens", 10));
    }

    @GetMapping("/sleep")
    void sleep() throws InterruptedException {
        Thread.sleep(1);
    }

    @Bean
    ReactiveKeyResolver model() {
        return exchange -> exchange.getRequest()
                .getBody()
                .map(body -> body.toString(UTF_8))
                .next();
    }

    @RestControllerAdvice
    static class Errors {

        @ExceptionHandler
        String refused(RateLimitExceededException exceeded, Locale locale) {
            return "refused in " + locale;
        }
    }
}
