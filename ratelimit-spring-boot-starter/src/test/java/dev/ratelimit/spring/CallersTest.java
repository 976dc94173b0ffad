package dev.ratelimit.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.fixtures.Http;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.io.IOException;
import java.security.Principal;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.logging.LogLevel;
import org.springframework.boot.logging.LoggingSystem;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.core.annotation.Order;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Mono;

/** Who a request is counted against. */
@ExtendWith(OutputCaptureExtension.class)
class CallersTest {

    private static final String FIVE = "ratelimit.policies.p: { paths: /**, limits.l: 5/min }\n";

    @ParameterizedTest
    @CsvSource({"MVC, none", "MVC, framework", "WEBFLUX, none", "WEBFLUX, framework"})
    void aForwardedHeaderFromAStrangerIsIgnoredAndLoggedOnce(App.Stack stack, String strategy, CapturedOutput log) {
        try (App app = stack.start(FIVE + "server.forward-headers-strategy: " + strategy, Anything.class)) {
            assertThat(IntStream.range(0, 6)
                            .map(i -> app.http
                                    .get("/x", "X-Forwarded-For: 203.0.113." + i)
                                    .status()))
                    .containsExactly(200, 200, 200, 200, 200, 429);
            await().untilAsserted(() ->
                    assertThat(log.getOut()).containsOnlyOnce("Add its range to ratelimit.trusted-proxies"));
        }
    }

    @ParameterizedTest
    @CsvSource({"MVC, none", "MVC, framework", "MVC, native", "WEBFLUX, none", "WEBFLUX, framework", "WEBFLUX, native"})
    void behindTrustedProxiesTheHeaderIsReadFromTheRight(App.Stack stack, String strategy) {
        try (App app = stack.start(FIVE + """
                ratelimit.trusted-proxies: 127.0.0.1, 198.51.100.0/24
                server.forward-headers-strategy: """ + " " + strategy, Anything.class)) {
            assertThat(IntStream.range(0, 6)
                            .map(i -> app.http
                                    .get("/x", "X-Forwarded-For: 192.0.2." + i + ", 203.0.113.7, 198.51.100." + i)
                                    .status()))
                    .containsExactly(200, 200, 200, 200, 200, 429);
            assertThat(app.http
                            .get("/x", "X-Forwarded-For: 203.0.113.8", "X-Forwarded-For: 198.51.100.1")
                            .budget())
                    .isEqualTo("200 5/4/60");
        }
    }

    @OnBothStacks
    void spellingsOfOneAddressAreOneCaller(App.Stack stack) {
        try (App app = stack.start(
                FIVE + "ratelimit.trusted-proxies: 127.0.0.0/8\nserver.max-http-request-header-size: 1MB",
                Anything.class)) {
            Function<String, String> remaining =
                    address -> app.http.get("/x", "X-Forwarded-For: " + address).header("RateLimit-Remaining");

            assertThat(Stream.of(
                                    "203.0.113.7:1001",
                                    "203.0.113.7:1002",
                                    "::ffff:203.0.113.7",
                                    "192.0.2.1,".repeat(20_000) + "203.0.113.7")
                            .map(remaining))
                    .containsExactly("4", "3", "2", "1");
            assertThat(Stream.of("2001:db8:1:2::1", "[2001:DB8:1:2:ffff::9]:443", "2001:db8:1:3::1")
                            .map(remaining))
                    .containsExactly("4", "3", "4");
            assertThat(Stream.of(
                                    "client.invalid",
                                    "203.0.113.9, unknown",
                                    "",
                                    "127.0.0.1,".repeat(20_000) + "127.0.0.1")
                            .map(remaining))
                    .containsExactly("4", "3", "2", "1");
            assertThat(app.http.get("/x").header("RateLimit-Remaining")).isEqualTo("0");
        }
    }

    static class OwnSignIn implements Filter {

        @Bean
        @App.WebFlux
        WebFilter reactiveSignIn() {
            return (exchange, chain) -> chain.filter(exchange.mutate()
                    .principal(Mono.justOrEmpty(header(exchange, "User")).map(name -> () -> name))
                    .build());
        }

        @Override
        public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
                throws IOException, ServletException {
            chain.doFilter(
                    new HttpServletRequestWrapper((HttpServletRequest) request) {
                        @Override
                        public Principal getUserPrincipal() {
                            return getHeader("User") == null ? null : () -> getHeader("User");
                        }
                    },
                    response);
        }
    }

    @OnBothStacks
    void usersOfTheApplicationsOwnFilterAreCallers(App.Stack stack) {
        try (App app = stack.start("""
                ratelimit.policies.p:
                  paths: /**
                  plans: [member, anonymous]
                  limits.l: { rate: 2/min, plans.anonymous: 1/min }
                """, Anything.class, OwnSignIn.class)) {
            assertThat(app.http.statuses(3, "/x", "User: ann")).containsExactly(200, 200, 429);
            assertThat(app.http.statuses(3, "/x", "User: 127.0.0.1")).containsExactly(200, 200, 429);
            assertThat(app.http.statuses(2, "/x")).containsExactly(200, 429);
        }
    }

    static class Resolvers {
        @Bean
        @Order(1)
        CallerResolver failing() {
            return request -> {
                throw new IllegalStateException("no such token: " + request.getHeader("Token"));
            };
        }

        @Bean
        @Order(2)
        @App.Mvc
        CallerResolver accounts(RateLimits usable) {
            return request ->
                    request.getHeader("Account") == null ? null : Caller.of("account", request.getHeader("Account"));
        }

        @Bean
        @Order(1)
        ReactiveCallerResolver failingLater() {
            return exchange -> Mono.delay(Duration.ofMillis(1))
                    .then(Mono.error(new IllegalStateException("no such token: " + header(exchange, "Token"))));
        }

        @Bean
        @Order(2)
        @App.WebFlux
        ReactiveCallerResolver reactiveAccounts(ReactiveRateLimits usable) {
            return exchange -> Mono.justOrEmpty(header(exchange, "Account")).map(id -> Caller.of("account", id));
        }

        @Bean("region")
        @App.WebFlux
        ReactiveKeyResolver reactiveRegion() {
            return exchange -> Mono.just(header(exchange, "Region").toLowerCase(Locale.ROOT));
        }

        @Bean
        @App.Mvc
        KeyResolver region() {
            return request -> request.getHeader("Region").toLowerCase(Locale.ROOT);
        }
    }

    @OnBothStacksAndStores
    void aResolverThatFailsGivesNoFreePassAndLeaksNothing(App.Stack stack, App.On store, CapturedOutput log) {
        try (App app = stack.start(
                store, "ratelimit.policies.p: { paths: /**, limits.l: 1/min }", Anything.class, Resolvers.class)) {
            app.bean(LoggingSystem.class).setLogLevel("dev.ratelimit", LogLevel.DEBUG);
            assertThat(app.http.statuses(2, "/x", "Account: acme-secret")).containsExactly(200, 429);
            assertThat(app.http.statuses(2, "/x", "Token: token-secret")).containsExactly(200, 429);
            assertThat(app.http.get("/x", "Account: ").status()).isEqualTo(429);
            assertThat(log.getAll()).contains("REFUSED [p.l: 1 of 1]").doesNotContain("-secret");
        }
    }

    @OnBothStacksAndStores
    void everyKindOfKeyCountsAndAMissingOneFallsBackToTheAddress(App.Stack stack, App.On store) {
        try (App app = stack.start(store, """
                ratelimit.trusted-proxies: 127.0.0.1
                ratelimit.policies:
                  header: { paths: /header, limits.l: { rate: 1/min, key: "Header: X-Api-Key" } }
                  path:   { paths: "/path/{tenant}/**", limits.l: { rate: 1/min, key: "path:tenant" } }
                  bean:   { paths: /bean, limits.l: { rate: 1/min, key: "bean:region" } }
                  global: { paths: /global, limits.l: { rate: 1/min, key: global } }
                  ip:     { paths: /ip, limits.l: { rate: 1/min, key: IP } }
                """, Anything.class, Resolvers.class)) {
            String other = "X-Forwarded-For: 203.0.113.1";
            Http http = app.http;

            assertThat(Stream.of("a", "b", "a", "127.0.0.1", "}{\t\"" + "x".repeat(7000), "", " ")
                            .map(key -> http.get("/header", "x-api-key: " + key).status()))
                    .containsExactly(200, 200, 429, 200, 200, 200, 429);
            assertThat(http.get("/header", other).status()).isEqualTo(200);
            assertThat(Stream.of("a/1", "b/1", "%61;x=y/2")
                            .map(path -> http.get("/path/" + path).status()))
                    .containsExactly(200, 200, 429);
            assertThat(Stream.of("Region: EU", "Region: eu", "None: 1", "None: 2")
                            .map(header -> http.get("/bean", header).status()))
                    .containsExactly(200, 429, 200, 429);
            assertThat(List.of(
                            http.get("/global").status(),
                            http.get("/global", other).status()))
                    .containsExactly(200, 429);
            assertThat(List.of(
                            http.get("/ip", "Account: a").status(),
                            http.get("/ip", "Account: b").status(),
                            http.get("/ip", other).status()))
                    .containsExactly(200, 429, 200);
        }
    }

    @RestController
    static class SignIn {
        @RateLimited(rate = "9/min", key = "param:user")
        @PostMapping("/sign-in")
        String signIn(@RequestParam(defaultValue = "") String user, @RequestParam(defaultValue = "") String password) {
            return user + ":" + password;
        }

        @PostMapping("/unlimited")
        void unlimited() {}

        @RateLimited(rate = "9/min", key = "param:user")
        @PostMapping("/raw")
        String raw(HttpServletRequest request) throws IOException {
            return new String(request.getInputStream().readAllBytes(), UTF_8);
        }
    }

    @OnBothStores
    void aFormFieldIsNormalisedAndABadBodyIsCountedByAddress(App.On store) {
        try (App app = App.start(store, "", SignIn.class)) {
            String multipart = "Content-Type: multipart/form-data; boundary=b";
            String goodPart = "--b\r\nContent-Disposition: form-data; name=\"user\"\r\n\r\nA@x.test\r\n--b--\r\n";

            assertThat(Stream.of("a@x.test", "A@X.test", "+a@x.test", "%EF%BD%81@x.test%00", "%C3%A1%E2%80%8B@x.test")
                            .map(user ->
                                    app.http.form("/sign-in", "user=" + user).header("RateLimit-Remaining")))
                    .containsExactly("8", "7", "6", "5", "4");
            Http.Answer good = app.http.send("POST", "/sign-in", goodPart, multipart);
            assertThat(good.budget() + " " + good.body()).isEqualTo("200 9/3/60 A@x.test:");
            assertThat(app.http.form("/sign-in?user=a@x.test", "user=A@x.test").header("RateLimit-Remaining"))
                    .isEqualTo("2");
            assertThat(app.http.form("/sign-in?user=decoy", "user=a@x.test").header("RateLimit-Remaining"))
                    .isEqualTo("1");
            assertThat(app.http.form("/sign-in", "user=+Bob&password=p").body()).isEqualTo(" Bob:p");

            assertThat(app.http.form("/sign-in", "").budget()).isEqualTo("200 9/8/60");
            assertThat(app.http
                            .send("POST", "/sign-in", "--b\r\nbroken", multipart)
                            .budget())
                    .isEqualTo(app.http
                                    .send("POST", "/unlimited", "--b\r\nbroken", multipart)
                                    .status() + " 9/7/60");
            assertThat(app.http.form("/sign-in", "user=%zz").budget()).isEqualTo("200 9/8/60");
            assertThat(app.http
                            .form("/sign-in", "user=a@x.test&pad=" + "x".repeat(100_000))
                            .budget())
                    .isEqualTo("200 9/0/60");
        }
    }

    @Test
    void aLongOrChunkedFormKeepsItsBytesAndItsFields() {
        try (App app = App.start("", SignIn.class)) {
            String small = "user=%41nn&password=a%2Bb";
            String large = "pad=" + "x".repeat(500_000) + "&" + small;

            assertThat(Stream.of(
                            app.http.chunkedForm("/raw", small),
                            app.http.chunkedForm("/raw", large),
                            app.http.form("/raw", large)))
                    .extracting(answer -> answer.budget() + " " + answer.body())
                    .containsExactly("200 9/8/60 " + small, "200 9/7/60 " + large, "200 9/6/60 " + large);
            assertThat(app.http.chunkedForm("/sign-in", large).body()).isEqualTo("Ann:a+b");
            assertThat(app.http.chunkedForm("/raw", "").budget()).isEqualTo("200 9/8/60");
        }
    }

    @Test
    void anOversizedFormIsRefusedWithTheLimits() {
        try (App app = App.start("", SignIn.class)) {
            String longest = "user=" + "x".repeat((2 << 20) - 5);
            String mostFields = "user=bob" + "&a=1".repeat(999);

            assertThat(Stream.of(longest, mostFields).map(form -> app.http.chunkedForm("/sign-in", form)))
                    .extracting(Http.Answer::budget)
                    .containsOnly("200 9/8/60");
            assertThat(Stream.of(longest, mostFields).map(form -> app.http.chunkedForm("/sign-in", form + "&b")))
                    .extracting(answer ->
                            answer.status() + " " + ResponsesTest.json(answer).get("detail"))
                    .containsExactly(
                            "413 This request's body may have at most 2097152 bytes.",
                            "413 This form may have at most 1000 fields.");
        }
    }

    @Test
    void aHandlerThatReadsTheRawBodyStillGetsIt() {
        try (App app = App.start("", SignIn.class)) {
            String body = "user=%41nn&signature=a%2Bb+c";

            assertThat(app.http.form("/raw?v=1", body).body()).isEqualTo(body);
            assertThat(app.http.form("/raw", "user=ann").budget()).isEqualTo("200 9/7/60");
            assertThat(app.http
                            .send("POST", "/raw", "{\"user\":1}", "Content-Type: application/json")
                            .body())
                    .isEqualTo("{\"user\":1}");
        }
    }

    static class Probes {
        @Bean("probes")
        @App.WebFlux
        ReactiveExemption reactiveProbes() {
            return exchange -> Mono.just(header(exchange, "Probe").equals("yes"));
        }

        @Bean
        @App.Mvc
        Exemption probes() {
            return request -> request.getHeader("Probe").equals("yes");
        }
    }

    @OnBothStacks
    void exemptionsLetThroughOnlyWhoTheyName(App.Stack stack) {
        try (App app = stack.start("""
                ratelimit:
                  trusted-proxies: 127.0.0.1
                  exempt.beans: probes
                  policies.p:
                    paths: /**
                    exempt.addresses: [10.0.0.0/9, 127.0.0.1]
                    limits.l: 0/min
                """, Anything.class, Probes.class)) {
            assertThat(app.http.get("/x").budget()).isEqualTo("200 -/-/-");
            assertThat(Stream.of("10.127.0.1", "10.128.0.1", "10.0.0.1, 203.0.113.1", "garbage")
                            .map(it ->
                                    app.http.get("/x", "X-Forwarded-For: " + it).status()))
                    .containsExactly(200, 429, 429, 429);
            assertThat(app.http
                            .get("/x", "X-Forwarded-For: 203.0.113.1", "Probe: yes")
                            .status())
                    .isEqualTo(200);
        }
    }

    @OnBothStacks
    void anUntrustedProxysAddressExemptsNobodyBehindIt(App.Stack stack) {
        try (App app = stack.start(
                "ratelimit: { exempt.addresses: 127.0.0.0/8, policies.p: { paths: /**, limits.l: 0/min } }",
                Anything.class)) {
            assertThat(app.http.get("/x").status()).isEqualTo(200);
            assertThat(app.http.get("/x", "X-Forwarded-For: 203.0.113.1").status())
                    .isEqualTo(429);
        }
    }

    static String header(ServerWebExchange exchange, String name) {
        return exchange.getRequest().getHeaders().getFirst(name);
    }
}
