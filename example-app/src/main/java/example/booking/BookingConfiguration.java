package example.booking;

import static example.auth.DemoTokens.WORD;

import dev.ratelimit.Caller;
import dev.ratelimit.spring.CallerResolver;
import example.auth.DemoTokens;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.annotation.Order;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.web.SecurityFilterChain;

@Configuration
class BookingConfiguration {

    @Bean
    @Order(3)
    SecurityFilterChain booking(HttpSecurity http) {
        return DemoTokens.api(http, "/booking/**", DemoTokens.matching("key\\." + WORD + "\\." + WORD))
                .authorizeHttpRequests(requests -> requests.anyRequest().authenticated())
                .build();
    }

    /** All the keys of a restaurant share its budgets. */
    @Bean
    CallerResolver restaurants() {
        return request -> "key".equals(DemoTokens.type(request.getUserPrincipal()))
                ? Caller.of("restaurant", request.getUserPrincipal().getName())
                : null;
    }
}
