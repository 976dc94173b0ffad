package dev.ratelimit.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.fixtures.Http;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.greenbytes.http.sfv.Parser;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.context.annotation.Bean;
import org.springframework.web.bind.annotation.CrossOrigin;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.cors.CorsConfiguration;
import org.springframework.web.cors.reactive.CorsWebFilter;
import org.springframework.web.reactive.config.WebFluxConfigurer;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.servlet.config.annotation.CorsRegistry;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;
import reactor.core.publisher.Mono;
import tools.jackson.databind.json.JsonMapper;

/** Headers and bodies. */
class ResponsesTest {

    private static final String SHOP = "Origin: https://shop.example";

    @OnBothStacks
    void retryAfterIsRoundedUpAndTrue(App.Stack stack) {
        try (App app = stack.start("""
                ratelimit.policies:
                  fast:   { paths: /fast, limits.l: { rate: 5/s, burst: 1 } }
                  slow:   { paths: /slow, limits.l: { rate: 1/1400ms, burst: 1 } }
                  window: { paths: /window, limits.l: { rate: 1/min, algorithm: Fixed Window } }
                """, Anything.class)) {
            app.http.get("/window");
            app.clock.advance(45_000);
            app.http.get("/fast");
            app.http.get("/slow");

            assertThat(Stream.of("/fast", "/slow", "/window")
                            .map(path -> app.http.get(path).header("Retry-After")))
                    .containsExactly("1", "2", "15");
            app.clock.advance(15_000);
            assertThat(app.http.get("/window").budget()).isEqualTo("200 1/0/60");
        }
    }

    @OnBothStacks
    void eachStyleDescribesItsOwnPolicies(App.Stack stack) {
        try (App app = stack.start("""
                ratelimit.policies:
                  x:      { paths: [/x, /all], response.headers: X-RateLimit, limits.l: { rate: 9/min, resource: core } }
                  silent: { paths: [/none, /all], response: { headers: none, retry-after: false }, limits.l: 1/h }
                  plain:  { paths: /all, limits.l: 5/min }
                  ietf:
                    paths: /ietf
                    response.headers: ietf
                    limits:
                      burst: { rate: 2/s, burst: 60 }
                      minute: 2/min
                      monthly: 1000/month
                  second: { paths: /ietf, response.headers: ietf, limits.minute: 30/min }
                """, Anything.class)) {
            Http.Answer all = app.http.get("/all");
            assertThat(all.budget()).isEqualTo("200 5/4/60");
            assertThat(Stream.of("Limit", "Remaining", "Reset", "Resource")
                            .map(name -> all.header("X-RateLimit-" + name)))
                    .containsExactly(
                            "9", "8", "" + Instant.parse("2027-01-15T10:01:08Z").getEpochSecond(), "core");

            Http.Answer silent = app.http.get("/none");
            assertThat(silent.headers().map().keySet()).noneMatch(name -> name.matches("(?i).*(ratelimit|retry).*"));
            assertThat(silent.body()).contains("\"detail\":\"Too many requests.\"");

            Http.Answer first = app.http.get("/ietf");
            assertThat(Parser.parseList(first.header("RateLimit-Policy")).serialize())
                    .isEqualTo("\"burst\";q=60;w=30, \"minute\";q=2;w=60, \"monthly\";q=1000, \"minute#4\";q=30;w=60");
            assertThat(Parser.parseList(first.header("RateLimit")).serialize())
                    .startsWith("\"minute\";r=1;t=60;a=1;w=60, \"burst\";r=59;t=1;a=59;w=1, \"monthly\";r=999;");
            app.clock.advance(20_000);
            app.http.get("/ietf");
            assertThat(Parser.parseList(app.http.get("/ietf").header("RateLimit"))
                            .get()
                            .get(0)
                            .getParams()
                            .serialize())
                    .isEqualTo(";r=0;t=40;a=0;w=40");
        }
    }

    @OnBothStacks
    void bodiesTakeTheirTextsFromTheLimitThePolicyOrTheDefaults(App.Stack stack) {
        try (App app = stack.start("""
                ratelimit:
                  response.url: https://docs.example/limits
                  policies:
                    problem: { paths: /problem, limits.l: 1/min }
                    oauth: { paths: /oauth, response.body: OAuth, limits.l: 1/s }
                    envelope:
                      paths: /envelope
                      response: { body: envelope, code: slow_down, message: ignored }
                      limits.l:
                        rate: 1/2s
                        response.message: "Zu \\"viel\\" \\\\ <für> {wait}\\n."
                """, Anything.class)) {
            List<Http.Answer> refusals = Stream.of("/problem", "/oauth", "/envelope")
                    .peek(app.http::get)
                    .map(app.http::get)
                    .toList();

            assertThat(refusals)
                    .extracting(answer -> answer.header("Content-Type"))
                    .containsExactly("application/problem+json", "application/json", "application/json");
            assertThat(refusals)
                    .extracting(answer -> answer.header("Cache-Control"))
                    .containsOnly("no-store");
            assertThat(json(refusals.get(0)))
                    .isEqualTo(Map.of(
                            "type",
                            "https://docs.example/limits",
                            "title",
                            "Too Many Requests",
                            "status",
                            429,
                            "detail",
                            "Too many requests. Retry after 60 seconds."));
            assertThat(json(refusals.get(1)))
                    .isEqualTo(Map.of(
                            "error",
                            "temporarily_unavailable",
                            "error_description",
                            "Too many requests. Retry after 1 second.",
                            "error_uri",
                            "https://docs.example/limits"));
            assertThat(json(refusals.get(2)))
                    .isEqualTo(Map.of(
                            "error",
                            Map.of(
                                    "type",
                                    "rate_limit_error",
                                    "code",
                                    "slow_down",
                                    "message",
                                    "Zu \"viel\" \\ <für> 2 seconds\n.",
                                    "doc_url",
                                    "https://docs.example/limits")));
        }
    }

    static class OwnBody implements RefusalWriter, ReactiveRefusalWriter {
        @Override
        public Mono<Void> write(Refusal refusal, ServerWebExchange exchange) {
            if (exchange.getRequest().getQueryParams().containsKey("fail")) {
                throw new IllegalStateException();
            }
            String text = refusal.refusedBy().policy().name() + ": " + refusal.message();
            return exchange.getResponse()
                    .writeWith(Mono.just(exchange.getResponse().bufferFactory().wrap(text.getBytes(UTF_8))));
        }

        @Override
        public void write(Refusal refusal, HttpServletRequest request, HttpServletResponse response)
                throws IOException {
            response.getWriter().write(refusal.refusedBy().policy().name() + ": " + refusal.message());
            if (request.getParameter("fail") != null) {
                throw new IllegalStateException();
            }
        }
    }

    @OnBothStacks
    void theApplicationsWriterServesPoliciesThatChooseNoBody(App.Stack stack) {
        try (App app = stack.start("""
                ratelimit.policies:
                  own: { paths: /own, limits.l: 1/s }
                  stock: { paths: /stock, response.body: problem, limits.l: 0/s }
                """, Anything.class, OwnBody.class)) {
            app.http.get("/own");

            assertThat(app.http.get("/own").body()).isEqualTo("own: Too many requests. Retry after 1 second.");
            assertThat(app.http.get("/own?fail").budget()).isEqualTo("429 1/0/1");
            assertThat(json(app.http.get("/stock"))).containsEntry("type", "about:blank");
        }
    }

    @OnBothStacks
    void aRequestThatCanNeverFitIsPromisedNoWait(App.Stack stack) {
        try (App app = stack.start("""
                ratelimit.policies:
                  closed: { paths: /closed, plans: [pro, anonymous], limits.l: { rate: 9/min, plans.anonymous: 0/min } }
                  costly: { paths: /costly, cost: 11, limits.l: 10/min }
                """, Anything.class)) {
            assertThat(app.http.get("/closed").budget()).isEqualTo("429 0/0/-");
            assertThat(app.http.get("/costly").budget()).isEqualTo("429 10/10/-");
            assertThat(Stream.of("/closed", "/costly").map(app.http::get)).allSatisfy(answer -> {
                assertThat(answer.header("Retry-After")).isNull();
                assertThat(answer.body()).contains("Waiting will not help");
            });
        }
    }

    @OnBothStacks
    void theTwoStagesShareOneSetOfHeaders(App.Stack stack) {
        try (App app = stack.start("""
                ratelimit.policies:
                  early: { paths: /**, stage: before-authentication, response.request-id: true, limits.l: { rate: 4/min, resource: door } }
                  late: { paths: /late, limits.l: 1/min }
                """, Anything.class)) {
            assertThat(Stream.of("/late", "/late", "/x", "/x", "/late")
                            .map(path -> app.http.get(path).budget()))
                    .containsExactly(
                            "200 1/0/60", "429 1/0/60", "200 4/1/60/door", "200 4/0/60/door", "429 4/0/60/door");
            assertThat(Stream.of("mine", "", "x".repeat(5000))
                            .map(id -> app.http.get("/x", "X-Request-ID: " + id).header("X-Request-ID")))
                    .doesNotHaveDuplicates()
                    .allMatch(id -> UUID.fromString(id).version() == 4);
        }
    }

    @RestController
    static class CrossOriginRoutes implements WebMvcConfigurer {

        @CrossOrigin(origins = "https://shop.example", exposedHeaders = "ETag", allowCredentials = "true")
        @GetMapping("/annotation")
        String annotation() {
            return "ok";
        }

        @GetMapping({"/registry", "/filter", "/closed"})
        String others() {
            return "ok";
        }

        @Override
        public void addCorsMappings(CorsRegistry registry) {
            registry.addMapping("/registry")
                    .allowedOrigins("https://shop.example")
                    .exposedHeaders("ETag");
        }

        @App.WebFlux
        static class OnWebFlux implements WebFluxConfigurer {
            @Override
            public void addCorsMappings(org.springframework.web.reactive.config.CorsRegistry registry) {
                registry.addMapping("/registry")
                        .allowedOrigins("https://shop.example")
                        .exposedHeaders("ETag");
            }
        }

        @Bean
        org.springframework.web.filter.CorsFilter corsFilter() {
            return new org.springframework.web.filter.CorsFilter(request -> rulesFor(request.getRequestURI()));
        }

        @Bean
        CorsWebFilter corsWebFilter() {
            return new CorsWebFilter(
                    exchange -> rulesFor(exchange.getRequest().getPath().value()));
        }

        private static CorsConfiguration rulesFor(String path) {
            CorsConfiguration rules = new CorsConfiguration();
            rules.addAllowedOrigin("https://shop.example");
            rules.addExposedHeader("ETag");
            return path.equals("/filter") ? rules : null;
        }
    }

    @ParameterizedTest
    @CsvSource({
        "MVC, before-authentication",
        "MVC, after-authentication",
        "WEBFLUX, before-authentication",
        "WEBFLUX, after-authentication"
    })
    void aBrowserCanReadARefusalExactlyWhereItCanReadASuccess(App.Stack stack, String stage) {
        try (App app = stack.start(
                "ratelimit.policies.p: { paths: /**, stage: %s, limits.l: 1/min }".formatted(stage),
                CrossOriginRoutes.class)) {
            for (String path : List.of("/annotation", "/registry", "/filter")) {
                app.clock.advance(60_000);
                app.http.send("OPTIONS", path, "", SHOP, "Access-Control-Request-Method: GET");

                for (int status : List.of(200, 429)) {
                    Http.Answer answer = app.http.get(path, SHOP);
                    assertThat(answer.status()).as(path).isEqualTo(status);
                    assertThat(answer.header("Access-Control-Allow-Origin"))
                            .as(path)
                            .isEqualTo("https://shop.example");
                    assertThat(answer.header("Access-Control-Allow-Credentials"))
                            .isEqualTo(path.equals("/annotation") ? "true" : null);
                    assertThat(answer.header("Access-Control-Expose-Headers"))
                            .contains(
                                    "ETag",
                                    "RateLimit-Limit",
                                    "RateLimit-Remaining",
                                    "RateLimit-Reset",
                                    status == 429 ? "Retry-After" : "ETag");
                }
            }
            for (Http.Answer unreadable : List.of(
                    app.http.get("/annotation", "Origin: https://other.example"), app.http.get("/closed", SHOP))) {
                assertThat(unreadable.status()).isEqualTo(429);
                assertThat(unreadable.header("Access-Control-Allow-Origin")).isNull();
                assertThat(json(unreadable)).containsEntry("status", 429);
            }
        }
    }

    @SuppressWarnings("unchecked")
    static Map<String, Object> json(Http.Answer answer) {
        return JsonMapper.shared().readValue(answer.body(), Map.class);
    }
}
