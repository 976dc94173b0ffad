package dev.ratelimit.spring;

import org.springframework.context.annotation.Bean;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.server.SecurityWebFilterChain;

/** Asks for a password on every path, by form or by HTTP Basic. */
class PasswordSite {
    @Bean
    @App.WebFlux
    SecurityWebFilterChain reactiveSite(ServerHttpSecurity http) {
        return http.authorizeExchange(it -> it.anyExchange().authenticated())
                .csrf(csrf -> csrf.disable())
                .httpBasic(Customizer.withDefaults())
                .formLogin(Customizer.withDefaults())
                .build();
    }

    @Bean
    @App.Mvc
    SecurityFilterChain site(HttpSecurity http) {
        return http.authorizeHttpRequests(it -> it.anyRequest().authenticated())
                .csrf(csrf -> csrf.disable())
                .httpBasic(Customizer.withDefaults())
                .formLogin(Customizer.withDefaults())
                .build();
    }
}
