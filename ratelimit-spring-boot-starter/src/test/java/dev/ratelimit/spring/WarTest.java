package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.fixtures.Http;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.web.servlet.support.SpringBootServletInitializer;
import org.springframework.context.annotation.Bean;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.web.SpringServletContainerInitializer;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** An application that a Tomcat deploys, where Boot forwards to its error page itself. */
class WarTest {

    @EnableAutoConfiguration
    @RestController
    public static class War extends SpringBootServletInitializer {
        @Override
        protected SpringApplicationBuilder configure(SpringApplicationBuilder application) {
            return application
                    .sources(War.class, SignInTest.Passwords.class)
                    .properties(
                            "spring.main.banner-mode=off",
                            "ratelimit.store=memory",
                            "ratelimit.policies.p.paths=/**",
                            "ratelimit.policies.p.exclude-paths=/public/**",
                            "ratelimit.policies.p.response.request-id=true",
                            "ratelimit.policies.p.limits.l.rate=3/h",
                            "ratelimit.policies.p.limits.l.key=ip",
                            "ratelimit.policies.p.limits.l.refund-on=5xx");
        }

        @Bean
        SecurityFilterChain site(HttpSecurity http) {
            return http.authorizeHttpRequests(it -> it.requestMatchers("/private")
                            .authenticated()
                            .anyRequest()
                            .permitAll())
                    .httpBasic(Customizer.withDefaults())
                    .build();
        }

        @GetMapping("/throws")
        void fails() {
            throw new IllegalStateException("As expected");
        }
    }

    @Test
    void theForwardToTheErrorPageIsNoSecondRequest(@TempDir Path folder) throws Exception {
        var tomcat = new org.apache.catalina.startup.Tomcat();
        tomcat.setBaseDir(folder.toString());
        tomcat.setPort(0);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        tomcat.addContext("/shop", folder.toString())
                .addServletContainerInitializer(new SpringServletContainerInitializer(), Set.of(War.class));
        tomcat.start();
        try {
            Http http = new Http(tomcat.getConnector().getLocalPort());
            List<Http.Answer> answers = Stream.of(
                            "/private", "/public/missing", "/throws", "/missing", "/private", "/missing")
                    .map(path -> http.get("/shop" + path))
                    .toList();

            assertThat(answers)
                    .extracting(answer -> answer.budget().replaceFirst("/\\d+$", ""))
                    .containsExactly("401 -/-/-", "404 -/-/-", "500 3/2", "404 3/2", "401 -/-/-", "404 3/1");
            assertThat(answers)
                    .allMatch(answer -> answer.header("X-Request-ID") != null
                            && answer.body().contains("\"path\""));
        } finally {
            tomcat.stop();
            tomcat.destroy();
        }
    }
}
