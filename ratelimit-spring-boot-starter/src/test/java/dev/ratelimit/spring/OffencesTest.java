package dev.ratelimit.spring;

import static dev.ratelimit.spring.SignInTest.basic;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Caller;
import dev.ratelimit.OverrideChange;
import dev.ratelimit.Overrides;
import dev.ratelimit.fixtures.Http;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.Bean;
import org.springframework.core.annotation.Order;
import org.springframework.http.ResponseEntity;
import org.springframework.security.config.annotation.authentication.configuration.AuthenticationConfiguration;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Which requests count towards a ban, and against whom. */
class OffencesTest {

    private static final String PROXIED = "ratelimit.trusted-proxies: 127.0.0.1\n";
    private static final String HERE = "X-Forwarded-For: 203.0.113.1";
    private static final String THERE = "X-Forwarded-For: 203.0.113.2";
    private static final String JSON = "Content-Type: application/json";

    static class Sms {
        @RateLimited(value = "sms", key = "#to")
        public Mono<String> send(String to) {
            return Mono.just("sent");
        }
    }

    @RestController
    record SmsController(Sms sms) {
        @GetMapping("/sms")
        Mono<String> send(@RequestParam String to) {
            return sms.send(to);
        }

        @GetMapping("/batch")
        Mono<String> sendAll(@RequestParam List<String> to) {
            return Flux.concat(to.stream()
                            .map(one -> sms.send(one).onErrorReturn("refused"))
                            .toList())
                    .last();
        }
    }

    @OnBothStacks
    void aRefusedCallIsOneOffenceThoughItsPolicyCoversThePathToo(App.Stack stack) {
        try (App app = stack.start(PROXIED + """
                ratelimit.policies.sms: { paths: /**, limits.l: 9/min, ban: { after: 3/min, duration: 1h } }
                """, Sms.class, SmsController.class)) {
            app.http.get("/batch?to=a,a,a,a,a,a,a,a,a", THERE);

            assertThat(waits(app, 4, "/sms?to=a", HERE)).containsExactly("60", "60", "60", "3600");

            // Each call of a batch counts, or one request could hold any number of guesses.
            app.http.get("/batch?to=a,a,a", THERE);
            assertThat(waits(app, 1, "/sms?to=b", THERE)).containsExactly("3600");
        }
    }

    @OnBothStacks
    void aRefusalByALimitThatEveryoneSharesIsNobodysOffence(App.Stack stack) {
        try (App app = stack.start(PROXIED + """
                ratelimit.policies:
                  api:
                    paths: /**
                    limits.own: 9/min
                    ban: { after: 2/min, duration: 1h }
                  site: { paths: /site, limits.all: { rate: 1/min, key: global } }
                  route: { paths: /route, limits.all: { rate: 1/min, key: route } }
                  sms: { limits.all: { rate: 1/min, key: global }, limits.each: 9/min }
                """, Anything.class, Sms.class, SmsController.class)) {
            for (String path : List.of("/site", "/route", "/sms?to=a")) {
                assertThat(app.http.get(path, THERE).status()).isEqualTo(200);
                assertThat(waits(app, 3, path, HERE)).as(path).containsOnly("60");
            }

            assertThat(waits(app, 9, "/x", HERE)).endsWith(null, "60", "60", "3600");
        }
    }

    @RestController
    static class ExpiredTokens {
        @GetMapping("/mvc")
        ResponseEntity<Void> expired() {
            StaleCredentials.mark();
            return ResponseEntity.status(401).build();
        }

        @GetMapping("/webflux")
        ResponseEntity<Void> expired(ServerWebExchange exchange) {
            StaleCredentials.mark(exchange);
            return ResponseEntity.status(401).build();
        }
    }

    @OnBothStacks
    void staleCredentialsAreNoOffence(App.Stack stack) {
        try (App app = stack.start("""
                ratelimit.policies.api: { paths: /**, limits.l: 99/min, ban: { statuses: 401, after: 2/min, duration: 1h } }
                """, ExpiredTokens.class, Anything.class)) {
            assertThat(app.http.statuses(4, stack == App.Stack.MVC ? "/mvc" : "/webflux"))
                    .containsOnly(401);
            assertThat(app.http.statuses(3, "/x?status=401")).containsExactly(401, 401, 429);
        }
    }

    @OnBothStacks
    void basicGuessesAreCountedWithTheAddressAndBanNeitherAProxyNorOnAnExcludedPath(App.Stack stack) {
        try (App app =
                stack.start("""
                ratelimit.policies.sign-in:
                  paths: /login
                  exclude-paths: /other
                  stage: before-authentication
                  refund-on: signed-in
                  limits.l: { rate: 3/15m, key: ["header:X-Tenant", "param:username"] }
                  ban: { statuses: 401, after: 2/min, duration: 1h }
                """, App.Secured.class, SignInTest.Passwords.class, PasswordSite.class, Anything.class)) {
            String guess = SignInTest.basic("ann:guess");

            assertThat(app.http.statuses(4, "/other", guess, "X-Tenant: a")).containsOnly(401);
            assertThat(app.http.statuses(4, "/x", guess, "X-Tenant: a", HERE)).containsExactly(401, 401, 401, 429);
            assertThat(app.http.statuses(3, "/x", guess, "X-Tenant: b")).containsExactly(401, 401, 429);
        }
    }

    @OnBothStacks
    void aProxyIsNotBannedForItsClients(App.Stack stack) {
        String policy = """
                ratelimit.policies.api: { paths: /**, limits.l: 99/min, ban: { statuses: 404, after: 2/min, duration: 1h } }
                """;
        try (App app = stack.start(policy, Anything.class)) {
            assertThat(app.http.statuses(3, "/x?status=404", HERE)).containsOnly(404);
            assertThat(app.http.statuses(3, "/x?status=404", "X-Real-IP: 203.0.113.1"))
                    .containsOnly(404);
            assertThat(app.http.get("/x", THERE).status()).isEqualTo(200);
            assertThat(app.http.statuses(3, "/x?status=404"))
                    .as("its own requests")
                    .containsExactly(404, 404, 429);
        }
        try (App app = stack.start(PROXIED + policy, Anything.class)) {
            assertThat(app.http.statuses(3, "/x?status=404", "X-Forwarded-For: unknown"))
                    .containsOnly(404);

            assertThat(IntStream.range(1, 4)
                            .map(i -> app.http
                                    .get("/x?status=404", "X-Forwarded-For: 2001:db8::" + i)
                                    .status()))
                    .containsExactly(404, 404, 429);
            assertThat(app.http.get("/x", "X-Forwarded-For: 2001:db8:0:1::1").status())
                    .isEqualTo(200);
        }
    }

    @OnBothStacks
    void aBanHasThePolicysResponseAndNotThatOfALimit(App.Stack stack) {
        try (App app = stack.start("""
                ratelimit.policies.api:
                  paths: /**
                  response: { status: 403, code: slow-down }
                  limits:
                    paid: { rate: 99/min, response: { status: 402, title: Buy More, refusal-headers.X-Buy: here } }
                    minute: 1/min
                  ban: { after: 2/min, duration: 1h }
                """, Anything.class)) {
            assertThat(waits(app, 3, "/x")).containsExactly(null, "60", "60");

            Http.Answer banned = app.http.get("/x");
            assertThat(banned.header("Retry-After")).isEqualTo("3600");
            assertThat(banned.header("X-Buy")).isNull();
            assertThat(ResponsesTest.json(banned))
                    .containsEntry("status", 403)
                    .containsEntry("code", "slow-down")
                    .containsEntry("title", "Too Many Requests");
        }
    }

    @OnBothStacks
    void anAddressThatIsBannedByHandLearnsNothingOfAPassword(App.Stack stack) {
        try (App app = secured(stack, "ratelimit.policies.api: { paths: /**, limits.l: 99/min }")) {
            app.bean(Overrides.class)
                    .set(
                            OverrideChange.ban(app.bean(Policies.class).get("api"), Caller.of("ip", "203.0.113.1")),
                            "sue");

            assertThat(app.http.get("/x", HERE, basic("ann:right")).status()).isEqualTo(429);
            assertThat(app.http.get("/x", HERE, basic("ann:guess")).status()).isEqualTo(429);
            assertThat(app.http.get("/x", THERE, basic("ann:guess")).status()).isEqualTo(401);
        }
    }

    @OnBothStacks
    void guessesOnAFreePathCountAndABannedAddressGetsNoPasswordChecked(App.Stack stack) {
        try (App app = secured(stack, """
                ratelimit.policies.api:
                  paths: /**
                  free-paths: /usage
                  limits.l: 99/min
                  ban: { statuses: 401, after: 2/min, duration: 1h, key: ip }
                """)) {
            assertThat(app.http.statuses(2, "/usage", HERE, basic("ann:guess"))).containsOnly(401);

            assertThat(app.http.get("/x", HERE, basic("ann:right")).status()).isEqualTo(429);
            assertThat(app.bean(SignInTest.Passwords.class).checks).hasValue(2);
            assertThat(app.http.get("/usage", HERE, basic("ann:right")).status())
                    .isEqualTo(200);
        }
    }

    @OnBothStacks
    void aSignInPolicyCountsOnlyTheBasicRequestsThatFail(App.Stack stack) {
        try (App app = secured(stack, Manual.yaml("recipes.md", "sign-in") + """
                ratelimit.policies.sign-in.ban: { statuses: 4xx, after: 2/min, duration: 1h }
                """)) {
            assertThat(app.http.statuses(3, "/x?status=404", HERE, basic("ann:right")))
                    .containsOnly(404);

            assertThat(app.http.statuses(3, "/x", HERE, basic("ann:guess"))).containsExactly(401, 401, 429);
            assertThat(app.http.get("/x", THERE, basic("ann:right")).status()).isEqualTo(200);
        }
    }

    @Test
    void aBasicHeaderDoesNotHideTheNameInAJsonLogin() {
        try (App app = App.start(
                Manual.yaml("recipes.md", "sign-in") + """
                        ratelimit.policies.sign-in.ban: { statuses: 401, after: 2/min, duration: 1h, key: [ip, "param:username"] }
                        """,
                App.Secured.class,
                SignInTest.Passwords.class,
                JsonAndBasic.class)) {
            String guess = "{\"username\":\"ann\",\"password\":\"no\"}";

            assertThat(IntStream.range(0, 3)
                            .map(i -> app.http
                                    .send("POST", "/login", guess, JSON, basic("decoy" + i + ":x"))
                                    .status()))
                    .containsExactly(401, 401, 429);
        }
    }

    @Test
    void aNameIsKnownAfterAJsonLoginHasConsumedTheBody() {
        try (App app =
                App.start("""
                ratelimit.policies.api:
                  paths: /**
                  limits.l: 99/min
                  ban: { statuses: 401, after: 2/min, duration: 1h, key: [ip, "param:username"] }
                """, App.Secured.class, SignInTest.Passwords.class, SignInSetupsTest.JsonFilter.class)) {
            assertThat(List.of("ann", "ann", "bob", "ann"))
                    .map(name -> app.http
                            .send("POST", "/login", "{\"username\":\"" + name + "\",\"password\":\"no\"}", JSON)
                            .status())
                    .containsExactly(401, 401, 401, 429);
        }
    }

    static class JsonAndBasic extends SignInSetupsTest.JsonFilter {
        @Bean
        @Override
        SecurityFilterChain chain(HttpSecurity http, AuthenticationConfiguration config) {
            return super.chain(http.httpBasic(basic -> {}), config);
        }
    }

    @OnBothStacks
    void aShadowRuleRefusesNoBodyForItsSize(App.Stack stack) {
        try (App app = stack.start("""
                ratelimit.max-body-size: 1KB
                ratelimit.policies.api:
                  paths: /**
                  shadow: true
                  limits.l: 99/min
                  failed-authentications: { rate: 9/min, key: "param:username" }
                  ban: { statuses: 401, after: 2/min, duration: 1h, key: [ip, "param:username"] }
                """, Anything.class)) {
            String body = "{\"username\":\"" + "a".repeat(2000) + "\"}";

            assertThat(app.http.send("POST", "/x", body, JSON).status()).isEqualTo(200);
        }
    }

    /** Takes the key in a header, as many applications do with a filter of their own. */
    static class Keys {
        @App.Mvc
        @Bean
        Filter servletKeys() {
            return (request, response, chain) -> ((HttpServletResponse) response)
                    .setStatus("right".equals(((HttpServletRequest) request).getHeader("X-Code")) ? 204 : 401);
        }

        @App.WebFlux
        @Bean
        @Order(0)
        WebFilter reactiveKeys() {
            return (exchange, chain) -> {
                exchange.getResponse()
                        .setRawStatusCode(
                                "right"
                                                .equals(exchange.getRequest()
                                                        .getHeaders()
                                                        .getFirst("X-Code"))
                                        ? 204
                                        : 401);
                return exchange.getResponse().setComplete();
            };
        }
    }

    @OnBothStacks
    void aFreePreflightIsNoOffenceAndTriesNoKey(App.Stack stack) {
        try (App app = stack.start("""
                ratelimit.policies.api: { paths: /**, limits.l: 99/min, ban: { statuses: 401, after: 2/min, duration: 1h } }
                """, Keys.class)) {
            assertThat(IntStream.range(0, 3)
                            .map(i -> app.http
                                    .send(
                                            "OPTIONS",
                                            "/x",
                                            "",
                                            "Origin: https://a.example",
                                            "Access-Control-Request-Method: GET",
                                            "X-Code: right")
                                    .status()))
                    .containsOnly(401);

            assertThat(app.http.get("/x", "X-Code: right").status()).isEqualTo(204);
            assertThat(app.http.statuses(3, "/x", "X-Code: guess")).containsExactly(401, 401, 429);
        }
    }

    private static App secured(App.Stack stack, String yaml) {
        return stack.start(
                PROXIED + yaml, App.Secured.class, SignInTest.Passwords.class, PasswordSite.class, Anything.class);
    }

    private static List<String> waits(App app, int count, String path, String... headers) {
        return IntStream.range(0, count)
                .mapToObj(i -> app.http.get(path, headers).header("Retry-After"))
                .toList();
    }
}
