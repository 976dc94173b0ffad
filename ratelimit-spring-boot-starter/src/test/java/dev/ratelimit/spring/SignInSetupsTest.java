package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.fixtures.Http;
import dev.ratelimit.fixtures.Race;
import dev.ratelimit.spring.SignInTest.Login;
import dev.ratelimit.spring.SignInTest.Passwords;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.Charset;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.Bean;
import org.springframework.http.ResponseEntity;
import org.springframework.security.authentication.BadCredentialsException;
import org.springframework.security.authentication.ProviderManager;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.security.authentication.dao.DaoAuthenticationProvider;
import org.springframework.security.config.annotation.authentication.configuration.AuthenticationConfiguration;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.authentication.UsernamePasswordAuthenticationFilter;
import org.springframework.web.bind.annotation.ModelAttribute;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;
import tools.jackson.databind.json.JsonMapper;

/** The sign-in recipe in servlet applications that sign users in in a way of their own. */
class SignInSetupsTest {

    private static final String JSON = "Content-Type: application/json";
    private static final String RECIPE = Manual.yaml("recipes.md", "sign-in");
    private static final String WRONG = "{\"username\":\"ann\",\"password\":\"no\"}";

    static class JsonFilter {
        @Bean
        SecurityFilterChain chain(HttpSecurity http, AuthenticationConfiguration config) {
            var filter = new UsernamePasswordAuthenticationFilter(config.getAuthenticationManager()) {
                @Override
                public Authentication attemptAuthentication(HttpServletRequest request, HttpServletResponse response) {
                    try {
                        Login login = JsonMapper.shared().readValue(request.getInputStream(), Login.class);
                        return getAuthenticationManager()
                                .authenticate(UsernamePasswordAuthenticationToken.unauthenticated(
                                        login.username(), login.password()));
                    } catch (IOException e) {
                        throw new BadCredentialsException("Unreadable", e);
                    }
                }
            };
            filter.setAuthenticationFailureHandler((request, response, failure) -> response.setStatus(401));
            return http.csrf(csrf -> csrf.disable())
                    .addFilterAt(filter, UsernamePasswordAuthenticationFilter.class)
                    .build();
        }
    }

    /** Checks passwords itself, finds each one wrong, and remembers those who sign in elsewhere. */
    @RestController
    static class OwnCheck {
        @PostMapping(path = "/login", consumes = "application/json")
        ResponseEntity<String> json(@RequestBody Login login) {
            return form(login);
        }

        @PostMapping("/login")
        ResponseEntity<String> form(@ModelAttribute Login login) {
            return ResponseEntity.badRequest().body("checked " + login.username());
        }

        @Bean
        SecurityFilterChain chain(HttpSecurity http) {
            return http.csrf(csrf -> csrf.disable())
                    .formLogin(form -> form.loginProcessingUrl("/form"))
                    .rememberMe(it -> it.alwaysRemember(true))
                    .build();
        }
    }

    /** A manager that is made with {@code new} publishes no events. */
    @RestController
    static class NoEvents {
        @PostMapping("/failed")
        String failed() {
            return "Try again";
        }

        @Bean
        SecurityFilterChain chain(HttpSecurity http, UserDetailsService users, Passwords passwords) {
            var provider = new DaoAuthenticationProvider(users);
            provider.setPasswordEncoder(passwords);
            return http.authorizeHttpRequests(it ->
                            it.requestMatchers("/admin").denyAll().anyRequest().permitAll())
                    .csrf(csrf -> csrf.disable())
                    .authenticationManager(new ProviderManager(provider))
                    .formLogin(form -> form.failureForwardUrl("/failed"))
                    .httpBasic(basic ->
                            basic.authenticationEntryPoint((request, response, failure) -> response.setStatus(403)))
                    .build();
        }
    }

    @Test
    void noContentTypeHidesALockedNameFromAFilterThatReadsBytes() {
        try (App app = secured(JsonFilter.class)) {
            assertThat(times(5, () -> app.http.send("POST", "/login", WRONG, JSON)))
                    .containsOnly(401);

            for (String type : List.of(JSON + ";charset=IBM037", JSON + ";charset=UTF-16")) {
                assertThat(app.http
                                .send("POST", "/login?username=decoy", WRONG, type)
                                .status())
                        .as(type)
                        .isEqualTo(429);
            }
            app.http.send("POST", "/login?username=decoy", WRONG, "Content-Type: multipart/mixed");
            assertThat(app.bean(Passwords.class).checks).hasValue(5);
        }
    }

    @Test
    void aNameIsReadInTheCharsetInWhichSpringReadsIt() throws Exception {
        try (App app = secured(OwnCheck.class)) {
            times(5, () -> app.http.send("POST", "/login", WRONG, JSON));

            for (String parameters :
                    List.of(";charset=IBM037", ";         charset=IBM037", ";a=\";charset=utf-8\";charset=IBM037")) {
                HttpRequest request = HttpRequest.newBuilder(
                                URI.create("http://127.0.0.1:" + app.http.port() + "/login"))
                        .version(HttpClient.Version.HTTP_1_1)
                        .header("Content-Type", "application/json" + parameters)
                        .POST(HttpRequest.BodyPublishers.ofString(WRONG, Charset.forName("IBM037")))
                        .build();
                assertThat(HttpClient.newHttpClient()
                                .send(request, HttpResponse.BodyHandlers.discarding())
                                .statusCode())
                        .as(parameters)
                        .isEqualTo(429);
            }
        }
    }

    @Test
    void aNameInAHeaderCountsBesideADecoy() {
        try (App app = secured(OwnCheck.class)) {
            assertThat(app.http.form("/login", "password=x", "username: ann").body())
                    .isEqualTo("checked ann");
            times(4, () -> app.http.form("/login", "username=ann&password=x"));

            assertThat(app.http
                            .form("/login", "USERNAME=decoy&password=x", "username: ann")
                            .status())
                    .isEqualTo(429);
            assertThat(app.http.form("/login", "password=x", "user-name: ann").status())
                    .isEqualTo(429);
        }
    }

    @Test
    void manySpellingsOfOneNameAreRefusedUnread() {
        try (App app = secured(OwnCheck.class)) {
            String names = IntStream.range(1, 18)
                    .mapToObj(i -> "\"ann" + " ".repeat(i) + "\"")
                    .collect(Collectors.joining(","));

            var answer = app.http.send("POST", "/login", "{\"username\":[" + names + "]}", JSON);

            assertThat(answer.status()).isEqualTo(400);
            assertThat(answer.body()).contains("'username' has too many different values");
        }
    }

    @Test
    void onesOwnRememberMeCookieBuysNoGuess() {
        try (App app = secured(OwnCheck.class)) {
            String cookie = "Cookie: "
                    + app.http.form("/form", "username=eve&password=right").headers().allValues("Set-Cookie").stream()
                            .filter(line -> line.startsWith("remember-me"))
                            .findFirst()
                            .orElseThrow()
                            .replaceFirst(";.*", "");

            assertThat(times(6, () -> app.http.send("POST", "/login", WRONG, JSON, cookie)))
                    .containsExactly(400, 400, 400, 400, 400, 429);
            assertThat(IntStream.range(0, 46)
                            .mapToObj(i -> app.http
                                    .send("POST", "/login", WRONG.replace("ann", "user" + i), JSON, cookie)
                                    .status()))
                    .as("by address")
                    .endsWith(400, 429);
        }
    }

    @Test
    void failuresCountThoughNoEventTellsOfThem() {
        try (App app = secured(NoEvents.class)) {
            assertThat(times(6, () -> app.http.form("/login", "username=ann&password=no")))
                    .containsExactly(200, 200, 200, 200, 200, 429);
            assertThat(app.http.statuses(6, "/orders", SignInTest.basic("bob:no")))
                    .containsExactly(403, 403, 403, 403, 403, 429);
            assertThat(app.http.statuses(8, "/admin", SignInTest.basic("cy:right")))
                    .as("forbidden, but signed in")
                    .containsOnly(403);
        }
    }

    @Test
    void anAttemptThatFindsTheLineFullMayTryAgainInASecond() {
        try (App app = secured(PasswordSite.class)) {
            app.bean(Passwords.class).millis = 100;

            var answers = Race.run(150, 150, i -> app.http.get("/orders", SignInTest.basic("ann:right")));

            assertThat(answers).filteredOn(answer -> answer.status() == 404).hasSizeGreaterThanOrEqualTo(96);
            assertThat(answers)
                    .filteredOn(answer -> answer.status() != 404)
                    .allSatisfy(
                            answer -> assertThat(answer.header("Retry-After")).isEqualTo("1"));
        }
    }

    private static App secured(Class<?> setup) {
        return App.start(RECIPE, App.Secured.class, Passwords.class, setup);
    }

    private static List<Integer> times(int count, Supplier<Http.Answer> request) {
        return Stream.generate(request).limit(count).map(Http.Answer::status).toList();
    }
}
