package dev.ratelimit.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.fixtures.Http;
import dev.ratelimit.fixtures.Race;
import jakarta.servlet.http.HttpServletRequest;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.security.Principal;
import java.util.Base64;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.http.ResponseEntity;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.security.authentication.AuthenticationManager;
import org.springframework.security.authentication.BadCredentialsException;
import org.springframework.security.authentication.UserDetailsRepositoryReactiveAuthenticationManager;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.authentication.configuration.AuthenticationConfiguration;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.core.userdetails.ReactiveUserDetailsService;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.crypto.password.PasswordEncoder;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Mono;
import tools.jackson.databind.json.JsonMapper;

/** The manual's sign-in recipe, on a form, a JSON login and HTTP Basic. */
@ExtendWith(OutputCaptureExtension.class)
class SignInTest {

    private static final String JSON = "Content-Type: application/json";
    private static final String RECIPE =
            Manual.yaml("recipes.md", "sign-in") + "ratelimit.trusted-proxies: 127.0.0.1\n";

    record Login(String username, String password) {}

    /** Counts the passwords that it checks, and takes as long as a real one. */
    static class Passwords implements PasswordEncoder {
        final AtomicInteger checks = new AtomicInteger();
        volatile long millis;

        @Override
        public String encode(CharSequence password) {
            return password.toString();
        }

        @Override
        public boolean matches(CharSequence password, String stored) {
            checks.incrementAndGet();
            LockSupport.parkNanos(millis * 1_000_000);
            return stored.contentEquals(password);
        }

        @Bean
        ReactiveUserDetailsService reactiveUsers(UserDetailsService users) {
            return name -> Mono.fromCallable(() -> users.loadUserByUsername(name));
        }

        @Bean
        UserDetailsService users() {
            return name -> User.withUsername(name).password("right").build();
        }
    }

    static class JsonLogin {

        @App.WebFlux
        @RestController
        static class OnWebFlux {
            private final UserDetailsRepositoryReactiveAuthenticationManager manager;

            OnWebFlux(ReactiveUserDetailsService users, Passwords passwords) {
                manager = new UserDetailsRepositoryReactiveAuthenticationManager(users);
                manager.setPasswordEncoder(passwords);
            }

            @Bean
            SecurityWebFilterChain api(ServerHttpSecurity http) {
                return http.authorizeExchange(it -> it.pathMatchers("/login")
                                .permitAll()
                                .anyExchange()
                                .authenticated())
                        .csrf(csrf -> csrf.disable())
                        .httpBasic(Customizer.withDefaults())
                        .build();
            }

            /** Spring Security's Basic filter turns the failure into a 401. */
            @PostMapping("/login")
            Mono<String> login(ServerHttpRequest request) {
                return DataBufferUtils.join(request.getBody())
                        .map(body -> JsonMapper.shared().readValue(body.asInputStream(true), Login.class))
                        .flatMap(login -> manager.authenticate(UsernamePasswordAuthenticationToken.unauthenticated(
                                login.username(), login.password())))
                        .map(Principal::getName);
            }
        }

        @App.Mvc
        @RestController
        static class OnMvc {
            private final AuthenticationManager manager;

            OnMvc(AuthenticationConfiguration security) {
                manager = security.getAuthenticationManager();
            }

            @Bean
            SecurityFilterChain api(HttpSecurity http) {
                return http.authorizeHttpRequests(it -> it.requestMatchers("/login", "/error")
                                .permitAll()
                                .anyRequest()
                                .authenticated())
                        .csrf(csrf -> csrf.disable())
                        .httpBasic(Customizer.withDefaults())
                        .build();
            }

            /** As a hand-written login filter does, it reads JSON whatever the content type says. */
            @PostMapping("/login")
            ResponseEntity<String> login(HttpServletRequest request) throws IOException {
                Login login = JsonMapper.shared().readValue(request.getInputStream(), Login.class);
                try {
                    return ResponseEntity.ok(manager.authenticate(UsernamePasswordAuthenticationToken.unauthenticated(
                                    login.username(), login.password()))
                            .getName());
                } catch (BadCredentialsException e) {
                    return ResponseEntity.status(401).build();
                }
            }
        }
    }

    @OnBothStacksAndStores
    void aJsonLoginCountsEachNameAndNotItsNeighbours(App.Stack stack, App.On store) {
        try (App app = start(stack, store, RECIPE, JsonLogin.class)) {
            assertThat(IntStream.range(0, 30).mapToObj(i -> json(app, "ann", "guess", from(i))))
                    .startsWith(401, 401, 401, 401, 401, 429)
                    .containsOnly(401, 429)
                    .filteredOn(status -> status == 401)
                    .hasSize(5);
            assertThat(IntStream.range(0, 5).map(i -> json(app, "colleague" + i, "typo")))
                    .containsOnly(401);
            assertThat(IntStream.range(0, 8).map(i -> json(app, "sixth", "right")))
                    .containsOnly(200);
        }
    }

    @OnBothStacks
    void noSpellingOrSecondValueGetsALockedNameChecked(App.Stack stack) {
        try (App app = start(stack, App.On.MEMORY, RECIPE, JsonLogin.class)) {
            IntStream.range(0, 5).forEach(i -> json(app, "ann", "guess"));
            String plain = "{\"username\":\"ann\",\"password\":\"right\"}";
            Stream<Http.Answer> tries = Stream.concat(
                    Stream.of(
                                    "{\"username\":\"x\",\"username\":\"ann\",\"password\":\"right\"}",
                                    "{\"username\":\"ann\",\"username\":\"x\",\"password\":\"right\"}",
                                    "{\"user\\u006eame\":\"\\u0041NN \",\"password\":\"right\"}",
                                    "{\"Username\":[\"ann\"]}",
                                    "{\"a\":{\"username\":\"x\",\"b\":[[\"}\"]]},\"username\":\"ann\"} trailing",
                                    " ".repeat(500) + plain,
                                    "\uFEFF" + plain,
                                    plain.replace("ann", "ann" + "\u200B".repeat(9000) + " ".repeat(9000)),
                                    new String(plain.getBytes(StandardCharsets.UTF_16LE), UTF_8),
                                    new String(plain.getBytes(Charset.forName("UTF-32BE")), UTF_8))
                            .map(body -> app.http.send("POST", "/login", body, JSON, from(1))),
                    Stream.of(
                            app.http.send("POST", "/login?username=decoy", plain, JSON),
                            app.http.send("POST", "/login", plain, "Content-Type: text/plain", from(2)),
                            app.http.send("POST", "/login", plain, from(2)),
                            app.http.form("/login", plain, from(2)),
                            app.http.form("/login?username=a", "username=b&username[]=ann", from(2))));

            assertThat(tries.map(Http.Answer::status)).containsOnly(429);
            app.http.send("POST", "/login", plain, "Content-Type: multipart/form-data", from(2));
            Http.Answer many = app.http.form("/login", "username=1&username=2&username=3&username=4&username=ann");
            assertThat(many.status() + many.body()).startsWith("400").contains("too many different values");
            assertThat(app.bean(Passwords.class).checks).hasValue(5);
        }
    }

    @OnBothStacksAndStores
    void theFormAndBasicShareOneCountForEachName(App.Stack stack, App.On store) {
        try (App app = start(stack, store, RECIPE, PasswordSite.class)) {
            assertThat(app.http.statuses(9, "/x", basic("ann:right"))).containsOnly(200);
            assertThat(app.http.statuses(2, "/x", basic("ANN:wrong"))).containsOnly(401);
            assertThat(IntStream.range(0, 4)
                            .map(i -> app.http
                                    .form("/login", "username=ann&password=wrong")
                                    .status()))
                    .containsExactly(302, 302, 302, 429);
            int checks = app.bean(Passwords.class).checks.get();

            assertThat(Stream.of("/x", "/login", "/actuator/health")
                            .map(path -> app.http
                                    .get(path, basic("ann:right"), from(9))
                                    .status()))
                    .containsOnly(429);
            assertThat(app.http
                            .send("DELETE", "/x", "", basic("ann:right").replace("Basic ", "bASIC."))
                            .status())
                    .isEqualTo(429);
            assertThat(app.bean(Passwords.class).checks).hasValue(checks);
            assertThat(app.http.get("/x", basic("bob:right")).status()).isEqualTo(200);
        }
    }

    @OnBothStacks
    void basicGuessesAtManyNamesSpendTheAddress(App.Stack stack) {
        try (App app = start(stack, App.On.MEMORY, RECIPE, PasswordSite.class)) {
            assertThat(IntStream.range(0, 60)
                            .map(i -> app.http
                                    .get("/x", basic("user" + i + ":wrong"))
                                    .status()))
                    .filteredOn(status -> status == 401)
                    .hasSize(50);
        }
    }

    @OnBothStacks
    void aRecipeForAllPathsCountsBasicByNameAndNotByAddress(App.Stack stack) {
        try (App app = start(
                stack,
                App.On.MEMORY,
                RECIPE.replace("paths: /login", "paths: /**").replace("methods: POST", ""),
                PasswordSite.class)) {
            assertThat(IntStream.range(0, 9)
                            .map(i -> app.http
                                    .get("/x", basic("user" + i + ":wrong"))
                                    .status()))
                    .containsOnly(401);
            assertThat(app.http.statuses(6, "/x?username=ann", basic("ann:wrong")))
                    .containsExactly(401, 401, 401, 401, 401, 429);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "MVC, MEMORY, form",
        "MVC, REDIS, form",
        "MVC, MEMORY, basic",
        "MVC, REDIS, basic",
        "WEBFLUX, MEMORY, form",
        "WEBFLUX, REDIS, form",
        "WEBFLUX, MEMORY, basic",
        "WEBFLUX, REDIS, basic"
    })
    void parallelRightPasswordsAllPassAndParallelWrongOnesGetFiveChecks(App.Stack stack, App.On store, String door) {
        try (App app = start(stack, store, RECIPE, PasswordSite.class)) {
            Passwords passwords = app.bean(Passwords.class);
            passwords.millis = 50;
            Function<String, Integer> signIn = password -> (door.equals("form")
                            ? app.http.form("/login", "username=ann&password=" + password)
                            : app.http.get("/x", basic("ann:" + password)))
                    .status();

            assertThat(Race.run(20, 20, i -> signIn.apply("right"))).containsOnly(door.equals("form") ? 302 : 200);
            passwords.checks.set(0);
            assertThat(Race.run(100, 200, i -> signIn.apply("wrong" + i)))
                    .filteredOn(status -> status == 429)
                    .hasSize(195);
            assertThat(passwords.checks).hasValue(5);
        }
    }

    @RestController
    static class Slow {
        final AtomicInteger inside = new AtomicInteger();
        final CompletableFuture<Boolean> allInside = new CompletableFuture<>();

        @GetMapping("/slow")
        CompletableFuture<Boolean> slow() {
            if (inside.incrementAndGet() == 12) {
                allInside.complete(true);
            }
            return allInside.copy().completeOnTimeout(false, 20, TimeUnit.SECONDS);
        }
    }

    @OnBothStacks
    void aSlowHandlerDoesNotHoldItsCallersAttempts(App.Stack stack) {
        try (App app = stack.start(RECIPE, App.Secured.class, Passwords.class, PasswordSite.class, Slow.class)) {
            assertThat(Race.run(
                            12,
                            12,
                            i -> app.http.get("/slow", basic("ann:right")).body()))
                    .containsOnly("true");
        }
    }

    @RestController
    static class OwnCheck {
        @PostMapping("/sign-in")
        String signIn(@RequestBody Login login) {
            return login.password().equals("right") ? "welcome" : "wrong";
        }
    }

    @OnBothStacks
    void aCallersOwnPasswordBuysNoGuessAtTheNameInTheBody(App.Stack stack) {
        String policy =
                "ratelimit.policies.p: { paths: /sign-in, stage: before-authentication, refund-on: signed-in, limits.l: { rate: 2/h, key: 'param:username' } }";
        try (App app = stack.start(policy, App.Secured.class, Passwords.class, PasswordSite.class, OwnCheck.class)) {
            assertThat(IntStream.range(0, 3)
                            .map(i -> app.http
                                    .send(
                                            "POST",
                                            "/sign-in",
                                            "{\"username\":\"ann\",\"password\":\"no\"}",
                                            JSON,
                                            basic("eve:right"))
                                    .status()))
                    .containsExactly(200, 200, 429);
        }
    }

    @OnBothStacks
    void aLoginThatReportsNoSignInIsToldWhatToRefundOn(App.Stack stack, CapturedOutput log) {
        try (App app = stack.start(
                "ratelimit.policies.unreported-%s: { paths: /sign-in, stage: before-authentication, refund-on: signed-in, limits.l: { rate: 2/h, key: 'param:username' } }"
                        .formatted(stack),
                OwnCheck.class)) {
            app.http.send("POST", "/sign-in", "{\"username\":\"ann\",\"password\":\"right\"}", JSON);
            await().until(() -> log.getOut().contains("add 2xx to refund-on"));
        }
    }

    @OnBothStacks
    void failedAuthenticationsCanBeCountedByAJsonField(App.Stack stack) {
        try (App app = start(
                stack,
                App.On.MEMORY,
                "ratelimit.policies.p: { paths: /login, failed-authentications: { rate: 1/h, key: 'param:username' } }",
                JsonLogin.class)) {
            assertThat(Stream.of("ann", "bob", "ann").map(name -> json(app, name, "wrong")))
                    .containsExactly(401, 401, 429);
        }
    }

    private static App start(App.Stack stack, App.On store, String yaml, Class<?> login) {
        return stack.start(store, yaml, App.Secured.class, Passwords.class, login, Anything.class);
    }

    private static int json(App app, String name, String password, String... headers) {
        return app.http
                .send(
                        "POST",
                        "/login",
                        "{\"username\":\"%s\",\"password\":\"%s\"}".formatted(name, password),
                        Stream.concat(Stream.of(JSON), Stream.of(headers)).toArray(String[]::new))
                .status();
    }

    private static String from(int client) {
        return "X-Forwarded-For: 203.0.113." + client;
    }

    static String basic(String credentials) {
        return "Authorization: Basic " + Base64.getEncoder().encodeToString(credentials.getBytes(UTF_8));
    }
}
