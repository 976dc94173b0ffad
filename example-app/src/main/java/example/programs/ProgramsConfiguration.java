package example.programs;

import static example.auth.DemoTokens.WORD;

import dev.ratelimit.Caller;
import dev.ratelimit.spring.CallerResolver;
import example.auth.DemoTokens;
import java.security.Principal;
import java.util.regex.Pattern;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.annotation.Order;
import org.springframework.security.authorization.AuthorizationDecision;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.web.SecurityFilterChain;

@Configuration
class ProgramsConfiguration {

    private static final String PUBLIC_KEY = "X-Public-Key";
    private static final Pattern KNOWN_KEY = Pattern.compile("pk\\." + WORD);

    /** Anyone may call, but a key that is sent must be a known one. */
    @Bean
    @Order(4)
    SecurityFilterChain programs(HttpSecurity http) {
        return DemoTokens.api(http, "/programs/**", DemoTokens.matching("user\\." + WORD + "\\." + WORD))
                .cors(Customizer.withDefaults())
                .authorizeHttpRequests(requests -> requests.anyRequest().access((authentication, context) -> {
                    String key = context.getRequest().getHeader(PUBLIC_KEY);
                    return new AuthorizationDecision(key == null
                            || KNOWN_KEY.matcher(key).matches()
                            || DemoTokens.type(authentication.get()) != null);
                }))
                .build();
    }

    /** A token wins over a key. With neither, the starter counts the address, on the plan "anonymous". */
    @Bean
    CallerResolver membersAndPublicKeys() {
        return request -> {
            Principal principal = request.getUserPrincipal();
            if (principal != null) {
                return "user".equals(DemoTokens.type(principal))
                        ? Caller.of("member", principal.getName()).withPlan("member")
                        : null;
            }
            String key = request.getHeader(PUBLIC_KEY);
            return key != null && KNOWN_KEY.matcher(key).matches()
                    ? Caller.of("public-key", key).withPlan("public-key")
                    : null;
        };
    }
}
