package dev.ratelimit.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.fixtures.Http;
import jakarta.servlet.http.HttpServletRequest;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.context.annotation.Bean;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.bind.support.WebExchangeDataBinder;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Keys and costs that are read from a body, and the bounds on that. */
class BodiesTest {

    private static final String JSON = "Content-Type: application/json";

    static class Echo {

        @App.WebFlux
        @RestController
        static class OnWebFlux {
            @Bean
            ReactiveKeyResolver firstLine() {
                return exchange ->
                        echo(exchange).map(body -> body.lines().findFirst().orElse(""));
            }

            @Bean
            ReactiveCostResolver length() {
                return exchange -> echo(exchange).map(body -> (long) body.length());
            }

            @Bean
            ReactiveCostResolver months() {
                return exchange -> WebExchangeDataBinder.extractValuesToBind(exchange)
                        .map(values -> Long.valueOf((String) values.get("months")));
            }

            @PostMapping("/{any}")
            Mono<String> echo(ServerWebExchange exchange) {
                return DataBufferUtils.join(exchange.getRequest().getBody()).map(body -> {
                    String text = body.toString(UTF_8);
                    DataBufferUtils.release(body);
                    return text;
                });
            }
        }

        @App.Mvc
        @RestController
        static class OnMvc {
            @Bean
            KeyResolver firstLine() {
                return request -> {
                    try {
                        return request.getReader().readLine();
                    } catch (IOException e) {
                        throw new UncheckedIOException(e);
                    }
                };
            }

            @Bean
            CostResolver length() {
                return request -> {
                    try {
                        return request.getInputStream().readAllBytes().length;
                    } catch (IOException e) {
                        throw new UncheckedIOException(e);
                    }
                };
            }

            @Bean
            CostResolver months() {
                return request -> Long.parseLong(request.getParameter("months"));
            }

            @PostMapping("/{any}")
            String echo(HttpServletRequest request) throws IOException {
                return new String(request.getInputStream().readAllBytes(), UTF_8);
            }
        }
    }

    @ParameterizedTest
    @CsvSource({
        "MVC, before-authentication",
        "MVC, after-authentication",
        "WEBFLUX, before-authentication",
        "WEBFLUX, after-authentication"
    })
    void resolversAndTheHandlerCanAllReadTheBody(App.Stack stack, String stage) {
        try (App app = stack.start("""
                ratelimit.max-body-size: 1KB
                ratelimit.policies:
                  read: { paths: /read, stage: %s, cost-resolver: length, limits.l: { rate: 20/min, key: "bean:firstLine" } }
                  field: { paths: /read, limits.l: { rate: 99/min, key: "param:a" } }
                  months: { paths: /months, cost-resolver: months, limits.l: 20/min }
                """.formatted(stage), Echo.class)) {
            assertThat(Stream.of(
                            app.http.send("POST", "/read", "{\"a\":1}", JSON),
                            app.http.send("POST", "/read", "{\"a\":1}", JSON),
                            app.http.chunkedForm("/read", "a=1"),
                            app.http.form("/months", "months=4")))
                    .extracting(answer -> answer.budget() + " " + answer.body())
                    .containsExactly(
                            "200 20/13/60 {\"a\":1}",
                            "200 20/6/60 {\"a\":1}",
                            "200 20/17/60 a=1",
                            "200 20/16/60 months=4");
            assertThat(app.http.send("POST", "/read", "x".repeat(1025)).status())
                    .isEqualTo(413);
        }
    }

    @OnBothStacks
    void aFailingCostResolverNeverMakesARequestCheap(App.Stack stack) {
        try (App app = stack.start(
                "ratelimit.policies.p: { paths: /**, cost-resolver: months, limits.l: 20/min }", Echo.class)) {
            assertThat(Stream.of("0x64", "0", "-1", "", "3")
                            .map(months -> app.http
                                    .form("/report?months=" + months, "")
                                    .budget()))
                    .containsExactly("400 20/20/0", "400 20/20/0", "400 20/20/0", "400 20/20/0", "200 20/17/60");
        }
    }

    @Test
    void theApplicationsLimitsOnFormsHoldAndOursIsOneProperty() {
        try (App app = App.start("""
                server.tomcat: { max-http-form-post-size: 10KB, max-parameter-count: 20 }
                ratelimit.max-body-size: 100KB
                ratelimit.policies:
                  body: { paths: /body, limits.l: { rate: 99/min, key: "param:a.b" } }
                  query: { paths: /query, limits.l: { rate: 99/min, key: "query:a" } }
                  trial: { paths: /trial, shadow: true, limits.l: { rate: 99/min, key: "param:a" } }
                """, Echo.class)) {
            String form = "a=" + "x".repeat(11_000);
            String json = "{\"a\":{\"b\":\"" + "x".repeat(110_000) + "\"}}";
            assertThat(Stream.of(
                            app.http.form("/body", form),
                            app.http.chunkedForm("/body", form),
                            app.http.form("/body", "a=1&".repeat(30)),
                            app.http.send("POST", "/body", json, JSON),
                            app.http.send("POST", "/body", json, "Content-Type: text/plain")))
                    .extracting(Http.Answer::status)
                    .containsOnly(413);

            assertThat(app.http
                            .send("POST", "/body", json.substring(0, 50_000), JSON)
                            .body())
                    .hasSize(50_000);
            assertThat(app.http
                            .send("POST", "/body", "upload" + json, "Content-Type: image/png")
                            .body())
                    .isEqualTo("upload" + json);
            assertThat(Stream.of("/query", "/trial")
                            .map(path -> app.http.send("POST", path, json, JSON).body()))
                    .containsOnly(json);
            assertThat(app.http.chunkedForm("/trial", form).body()).isEqualTo(form);
        }
    }

    @OnBothStacks
    void anUploadThatLacksTheFieldIsCountedByAddress(App.Stack stack) {
        try (App app = stack.start(
                "ratelimit.policies.p: { paths: /**, limits.l: { rate: 9/min, key: 'param:a' } }", Anything.class)) {
            String upload =
                    "--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"f\"\r\n\r\n{}\r\n--b--\r\n";
            assertThat(app.http
                            .send("POST", "/x", upload, "Content-Type: multipart/form-data; boundary=b")
                            .budget())
                    .isEqualTo("200 9/8/60");
        }
    }

    @OnBothStacks
    void queryLooksAtTheQueryAlone(App.Stack stack) {
        try (App app = stack.start(
                "ratelimit.policies.p: { paths: /**, limits.l: { rate: 1/min, key: 'query:a' } }", Echo.class)) {
            assertThat(Stream.of("1", "2", "1")
                            .map(a -> app.http.form("/x?a=" + a, "a=same").status()))
                    .containsExactly(200, 200, 429);
        }
    }
}
