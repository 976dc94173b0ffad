package example.ordering;

import static example.auth.DemoTokens.WORD;

import dev.ratelimit.Caller;
import dev.ratelimit.spring.CallerResolver;
import dev.ratelimit.spring.StaleCredentials;
import example.auth.DemoTokens;
import java.util.regex.Pattern;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.annotation.Order;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.oauth2.server.resource.introspection.OpaqueTokenIntrospector;
import org.springframework.security.web.SecurityFilterChain;

@Configuration
class OrderingConfiguration {

    private static final Pattern STALE = Pattern.compile("(expired|revoked)\\." + WORD);

    @Bean
    @Order(1)
    SecurityFilterChain ordering(HttpSecurity http) {
        OpaqueTokenIntrospector connections = DemoTokens.matching("conn\\." + WORD);
        OpaqueTokenIntrospector tokens = token -> {
            // Only the application knows that an opaque token was once valid, and so is no guess.
            if (STALE.matcher(token).matches()) {
                StaleCredentials.mark();
            }
            return connections.introspect(token);
        };
        return DemoTokens.api(http, "/ordering/**", tokens)
                .authorizeHttpRequests(requests -> requests.requestMatchers("/ordering/oauth/token")
                        .permitAll()
                        .anyRequest()
                        .authenticated())
                .build();
    }

    @Bean
    CallerResolver connections() {
        return request -> "conn".equals(DemoTokens.type(request.getUserPrincipal()))
                ? Caller.of("connection", request.getUserPrincipal().getName())
                : null;
    }
}
