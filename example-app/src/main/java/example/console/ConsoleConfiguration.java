package example.console;

import jakarta.servlet.http.HttpServletRequest;
import java.util.Set;
import org.springframework.boot.security.autoconfigure.actuate.web.servlet.EndpointRequest;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.annotation.Order;
import org.springframework.security.authorization.AuthorizationDecision;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.web.SecurityFilterChain;

/** Offers the console to this machine alone, even if the APIs are opened to others. A real application asks for a role. */
@Configuration
class ConsoleConfiguration {

    private static final Set<String> LOOPBACK = Set.of("localhost", "127.0.0.1", "[::1]", "0:0:0:0:0:0:0:1");

    @Bean
    @Order(7)
    SecurityFilterChain console(HttpSecurity http) {
        return http.securityMatcher(EndpointRequest.to("ratelimit"))
                .authorizeHttpRequests(requests -> requests.anyRequest()
                        .access((nobody, context) -> new AuthorizationDecision(isLocal(context.getRequest()))))
                .csrf(csrf -> csrf.disable()) // So that curl works. The endpoint refuses other sites by itself.
                .build();
    }

    /** The name counts too, since any site can point a name of its own at 127.0.0.1. */
    private static boolean isLocal(HttpServletRequest request) {
        return LOOPBACK.contains(request.getRemoteAddr())
                && LOOPBACK.contains(request.getServerName())
                && request.getHeader("X-Forwarded-For") == null
                && request.getHeader("Forwarded") == null;
    }
}
