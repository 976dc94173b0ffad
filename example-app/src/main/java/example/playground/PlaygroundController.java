package example.playground;

import static example.auth.DemoTokens.WORD;

import dev.ratelimit.Rate;
import dev.ratelimit.spring.RateLimits;
import example.auth.DemoTokens;
import io.swagger.v3.oas.annotations.Hidden;
import jakarta.servlet.http.HttpServletRequest;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.annotation.Order;
import org.springframework.http.HttpStatus;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** Lets the home page watch any caller's budgets refill, without spending from them. */
@Hidden
@RestController
class PlaygroundController {

    record Budget(String name, Optional<String> rate, OptionalLong size, OptionalLong remaining, OptionalLong used) {}

    private static final Set<String> APIS = Set.of("ordering", "rates", "booking", "programs", "assistant");

    private final RateLimits limits;

    PlaygroundController(RateLimits limits) {
        this.limits = limits;
    }

    @GetMapping("/playground/{api}")
    List<Budget> budgets(@PathVariable String api, HttpServletRequest request) {
        if (!APIS.contains(api)) {
            throw new ResponseStatusException(HttpStatus.NOT_FOUND);
        }
        return limits.usage(api, request).usages().stream()
                .map(usage -> new Budget(
                        usage.limit().name(),
                        usage.rate().map(Rate::toString),
                        usage.size(),
                        usage.remaining(),
                        usage.used()))
                .toList();
    }

    @Configuration
    static class SignIn {

        @Bean
        @Order(5)
        SecurityFilterChain playground(HttpSecurity http) {
            String types = "(conn|free|pro|business|enterprise|key|user|sk\\.starter|sk\\.scale)";
            return DemoTokens.api(http, "/playground/**", DemoTokens.matching(types + "(\\." + WORD + "){1,2}"))
                    .build();
        }
    }
}
