package consumer;

import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.ReactiveRateLimits;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.context.annotation.Bean;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Mono;

@SpringBootApplication
@RestController
public class Gateway {

    @RateLimited(rate = "1/h")
    @GetMapping("/report")
    String report() {
        return "report";
    }

    /** Prices an answer once the backend has given it. */
    @Bean
    GlobalFilter pricing(ReactiveRateLimits limits) {
        return (exchange, chain) -> chain.filter(exchange).then(Mono.fromRunnable(() -> {
            if (exchange.getRequest().getPath().value().equals("/images")) {
                limits.costs(exchange).report("credits", 30);
            }
        }));
    }
}
