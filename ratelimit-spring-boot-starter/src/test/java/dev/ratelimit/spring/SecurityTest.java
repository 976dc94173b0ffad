package dev.ratelimit.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.JWSHeader;
import com.nimbusds.jose.crypto.MACSigner;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.SignedJWT;
import dev.ratelimit.fixtures.Http;
import dev.ratelimit.fixtures.Race;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import javax.crypto.spec.SecretKeySpec;
import org.springframework.context.annotation.Bean;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.core.userdetails.ReactiveUserDetailsService;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.oauth2.jwt.JwtDecoder;
import org.springframework.security.oauth2.jwt.NimbusJwtDecoder;
import org.springframework.security.oauth2.jwt.NimbusReactiveJwtDecoder;
import org.springframework.security.oauth2.jwt.ReactiveJwtDecoder;
import org.springframework.security.provisioning.InMemoryUserDetailsManager;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.cors.CorsConfiguration;
import reactor.core.publisher.Mono;

/** With Spring Security in between the two filters. */
class SecurityTest {

    private static final byte[] KEY = "a key of thirty-two bytes, or so".getBytes(UTF_8);

    static class Tokens {
        @Bean
        @App.WebFlux
        SecurityWebFilterChain reactiveApi(ServerHttpSecurity http) {
            ReactiveJwtDecoder decoder = NimbusReactiveJwtDecoder.withSecretKey(new SecretKeySpec(KEY, "HmacSHA256"))
                    .build();
            return http.authorizeExchange(it -> it.pathMatchers("/admin")
                            .hasAuthority("SCOPE_admin")
                            .anyExchange()
                            .authenticated())
                    .cors(cors ->
                            cors.configurationSource(exchange -> new CorsConfiguration().applyPermitDefaultValues()))
                    .oauth2ResourceServer(server -> server.jwt(jwt -> jwt.jwtDecoder(decoder)))
                    .build();
        }

        @Bean
        @App.Mvc
        SecurityFilterChain api(HttpSecurity http) {
            return http.authorizeHttpRequests(it -> it.requestMatchers("/admin")
                            .hasAuthority("SCOPE_admin")
                            .anyRequest()
                            .authenticated())
                    .cors(cors ->
                            cors.configurationSource(request -> new CorsConfiguration().applyPermitDefaultValues()))
                    .oauth2ResourceServer(server -> server.jwt(Customizer.withDefaults()))
                    .build();
        }

        @Bean
        JwtDecoder decoder() {
            return NimbusJwtDecoder.withSecretKey(new SecretKeySpec(KEY, "HmacSHA256"))
                    .build();
        }
    }

    static class Passwords extends PasswordSite {
        @Bean
        ReactiveUserDetailsService reactiveUsers(UserDetailsService users) {
            return name -> Mono.fromCallable(() -> users.loadUserByUsername(name));
        }

        @Bean
        UserDetailsService users() {
            return new InMemoryUserDetailsManager(
                    User.withUsername("ann").password("{noop}right").build(),
                    User.withUsername("bob").password("{noop}right").build());
        }
    }

    @OnBothStacksAndStores
    void onlyGuessedTokensCountAsFailures(App.Stack stack, App.On store) throws JOSEException {
        try (App app = stack.start(store, """
                ratelimit.policies.api:
                  paths: /**
                  limits.l: 100/min
                  failed-authentications: 2/min
                """, App.Secured.class, Tokens.class, Anything.class)) {
            String expired = bearer(KEY, -3600, "sub", "ann");
            String forged = bearer("another key of thirty-two bytes!".getBytes(UTF_8), -3600, "sub", "ann");

            assertThat(app.http.statuses(5, "/x", expired)).containsOnly(401);
            assertThat(app.http.statuses(5, "/x?status=401", bearer(KEY, 3600, "sub", "ann")))
                    .containsOnly(401);
            assertThat(List.of(
                            app.http.get("/x", forged).budget(),
                            app.http.get("/x").budget()))
                    .containsOnly("401 -/-/-");
            Http.Answer refusal = app.http.get("/x", forged, "Origin: https://shop.example");
            assertThat(refusal.budget()).isEqualTo("429 2/0/60");
            assertThat(refusal.header("WWW-Authenticate")).isNull();
            assertThat(refusal.header("Access-Control-Allow-Origin")).isEqualTo("*");
            assertThat(refusal.header("X-Content-Type-Options")).isEqualTo("nosniff");
            assertThat(ResponsesTest.json(refusal)).containsEntry("status", 429);
            assertThat(app.http.get("/x", expired).status()).isEqualTo(401);
            assertThat(app.http.get("/x", bearer(KEY, 3600, "sub", "ann")).budget())
                    .isEqualTo("200 100/94/60");
        }
    }

    @OnBothStacks
    void aBasicEntryPointsErrorPageBecomesA429Too(App.Stack stack) {
        try (App app = stack.start(
                "ratelimit.policies.p: { paths: /**, failed-authentications: 2/min }",
                App.Secured.class,
                Passwords.class,
                Anything.class)) {
            assertThat(app.http.statuses(3, "/x", basic("ann:wrong"))).containsExactly(401, 401, 429);
            assertThat(ResponsesTest.json(app.http.get("/x", basic("ann:wrong"))))
                    .containsEntry("title", "Too Many Requests");
            assertThat(app.http.get("/x", basic("ann:right")).status()).isEqualTo(200);
        }
    }

    @OnBothStacks
    void aForbiddenRequestSpendsAndClaimsAndAuthoritiesAreRead(App.Stack stack) throws JOSEException {
        try (App app = stack.start("""
                ratelimit.policies.tenants:
                  paths: /**
                  exempt.authorities: SCOPE_internal
                  limits.l: { rate: 2/min, key: "claim:tenant" }
                """, App.Secured.class, Tokens.class, Anything.class)) {
            String ann = bearer(KEY, 3600, "sub", "ann", "tenant", "acme");

            assertThat(app.http.get("/admin", ann).budget()).isEqualTo("403 2/1/60");
            assertThat(app.http
                            .get("/x", bearer(KEY, 3600, "sub", "bob", "tenant", "acme"))
                            .budget())
                    .isEqualTo("200 2/0/60");
            assertThat(app.http.get("/admin", ann).budget()).isEqualTo("429 2/0/60");
            assertThat(app.http
                            .get("/x", bearer(KEY, 3600, "sub", "cy", "tenant", "globex"))
                            .budget())
                    .isEqualTo("200 2/1/60");
            assertThat(app.http.statuses(3, "/x", bearer(KEY, 3600, "sub", "no-tenant")))
                    .containsExactly(200, 200, 429);
            assertThat(app.http
                            .get("/x", bearer(KEY, 3600, "sub", "job", "tenant", "acme", "scope", "internal"))
                            .budget())
                    .isEqualTo("200 -/-/-");
        }
    }

    @OnBothStacks
    void aRefusalAheadOfSecurityHasSecuritysCorsHeaders(App.Stack stack) {
        try (App app = stack.start(
                "ratelimit.policies.p: { paths: /**, stage: before-authentication, limits.l: 0/min }",
                App.Secured.class,
                Tokens.class,
                Anything.class)) {
            Http.Answer refusal = app.http.get("/x", "Origin: https://shop.example");

            assertThat(refusal.status()).isEqualTo(429);
            assertThat(refusal.header("Access-Control-Allow-Origin")).isEqualTo("*");
        }
    }

    @OnBothStacksAndStores
    void onlyFailedFormSignInsCountAndParallelGuessesCannotOverrun(App.Stack stack, App.On store) {
        try (App app = stack.start(store, """
                ratelimit.policies.sign-in:
                  paths: /login
                  methods: POST
                  stage: before-authentication
                  refund-on: signed-in
                  limits:
                    user: { rate: 5/15m, key: "param:username" }
                    address: 20/15m
                """, App.Secured.class, Passwords.class, Anything.class)) {
            for (int i = 0; i < 8; i++) {
                assertThat(app.http
                                .form("/login", "username=ann&password=right")
                                .header("Location"))
                        .doesNotContain("error");
            }

            List<Integer> guesses = Race.run(
                    16,
                    40,
                    i -> app.http
                            .form("/login", "username=+ANN&password=" + i, basic("bob:right"))
                            .status());

            assertThat(guesses).filteredOn(status -> status == 302).hasSize(5);
            assertThat(app.http.form("/login", "username=ann&password=right").status())
                    .isEqualTo(429);
            assertThat(app.http.form("/login", "username=bob&password=right").budget())
                    .isEqualTo("302 5/4/900");
            assertThat(app.http.get("/login").status()).isEqualTo(200);
        }
    }

    @OnBothStacks
    void aGoodPasswordBuysNoFreeGuessAtSomethingElse(App.Stack stack) {
        try (App app = stack.start(
                "ratelimit.policies.p: { paths: /code, refund-on: signed-in, limits.l: 2/min }",
                App.Secured.class,
                Passwords.class,
                Anything.class)) {
            assertThat(app.http.statuses(3, "/code?status=401", basic("ann:right")))
                    .containsExactly(401, 401, 429);
        }
    }

    @RestController
    static class Unreachable {
        @RateLimited(rate = "1/min")
        @PostMapping("/login")
        void login() {}
    }

    @OnBothStacks
    void aPolicyThatWouldNeverSeeTheLoginStopsTheStartUp(App.Stack stack) {
        assertThatThrownBy(() -> stack.start("", App.Secured.class, Passwords.class, Unreachable.class)
                        .close())
                .hasMessageContainingAll("Unreachable.login()", "stage: before-authentication");
        assertThatThrownBy(() -> stack.start(
                                "ratelimit.policies.p: { paths: /login, limits.l: 5/min }",
                                App.Secured.class,
                                Passwords.class)
                        .close())
                .hasMessageContainingAll("ratelimit.policies.p.paths", "stage: before-authentication");

        try (App app = stack.start(
                "ratelimit.policies.p: { paths: [/**, /x], limits.l: 1/min }",
                App.Secured.class,
                Passwords.class,
                Anything.class)) {
            assertThat(app.http.statuses(2, "/x", basic("ann:right"))).containsExactly(200, 429);
            assertThat(app.http.get("/x", basic("bob:right")).status()).isEqualTo(200);
        }
    }

    private static String basic(String credentials) {
        return "Authorization: Basic " + Base64.getEncoder().encodeToString(credentials.getBytes(UTF_8));
    }

    private static String bearer(byte[] key, long secondsLeft, String... claims) throws JOSEException {
        JWTClaimsSet.Builder set =
                new JWTClaimsSet.Builder().claim("exp", Instant.now().getEpochSecond() + secondsLeft);
        for (int i = 0; i < claims.length; i += 2) {
            set.claim(claims[i], claims[i + 1]);
        }
        SignedJWT token = new SignedJWT(new JWSHeader(JWSAlgorithm.HS256), set.build());
        token.sign(new MACSigner(key));
        return "Authorization: Bearer " + token.serialize();
    }
}
