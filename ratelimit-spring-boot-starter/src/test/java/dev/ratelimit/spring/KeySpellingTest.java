package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.math.BigDecimal;
import java.time.DayOfWeek;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** Spellings that Spring converts to one value are one key, and different texts are not. */
@ExtendWith(OutputCaptureExtension.class)
class KeySpellingTest {

    record Order(Customer customer) {}

    record Customer(long id) {}

    @RestController
    static class Api {
        @GetMapping("/long/{account}")
        void number(@PathVariable long account) {}

        @GetMapping("/text/{id}")
        void text(@PathVariable String id) {}

        @GetMapping("/uuid/{id}")
        void uuid(@PathVariable("id") UUID uuid) {}

        @GetMapping("/day/{id}")
        void day(@PathVariable DayOfWeek id) {}

        @GetMapping("/flag/{id}")
        void flag(@PathVariable boolean id) {}

        @GetMapping("/price/{id}")
        void price(@PathVariable BigDecimal id) {}

        @GetMapping("/query")
        void query(@RequestParam Optional<Integer> id) {}

        @GetMapping("/header")
        void header(@RequestHeader("X-Id") Long id) {}

        @PostMapping("/order")
        void order(@RequestBody Order order) {}
    }

    private static final String POLICIES = """
            ratelimit.policies:
              path:   { paths: "/*/{id}", limits.l: { rate: 1/min, key: "path:id" } }
              query:  { paths: /query, limits.l: { rate: 1/min, key: "param:id" } }
              header: { paths: /header, limits.l: { rate: 1/min, key: "header:X-Id" } }
              order:  { paths: /order, limits.l: { rate: 1/min, key: "param:customer.id" } }
            """;

    @OnBothStacks
    void theHandlersTypeDecides(App.Stack stack) {
        try (App app = stack.start(POLICIES, Api.class)) {
            Map.of(
                            "/long/", List.of("7", "07", "+7", "0x7", "%237", "%207", "0".repeat(900) + "7"),
                            "/uuid/",
                                    List.of(
                                            "0000000a-0001-0001-0001-000000000001",
                                            "0000000A-0001-0001-0001-000000000001",
                                            "a-1-1-1-1"),
                            "/day/", List.of("MONDAY", "MONDAY%20"),
                            "/flag/", List.of("true", "YES", "1"),
                            "/price/", List.of("1.50", "1.5", "15e-1"),
                            "/query?id=", List.of("10", "010", "0xA"),
                            "/unrouted/", List.of("12", "012"))
                    .forEach((path, spellings) -> {
                        assertThat(app.http.get(path + spellings.get(0)).status())
                                .as(path)
                                .isNotEqualTo(429);
                        assertThat(spellings.stream()
                                        .skip(1)
                                        .map(spelling ->
                                                app.http.get(path + spelling).status()))
                                .as(path)
                                .containsOnly(429);
                    });
            assertThat(Stream.of("8", "08", "0x8")
                            .map(id -> app.http.get("/text/" + id).status()))
                    .containsOnly(200);
            assertThat(Stream.of("7", "07")
                            .map(id -> app.http.get("/header", "X-Id: " + id).status()))
                    .containsExactly(200, 429);
            assertThat(app.http.get("/header", "X-Id: 9", "X-Id: 7").status()).isEqualTo(429);
            assertThat(Stream.of("7", "7.9", "\"07\"", "70e-1", "8")
                            .map(id -> app.http
                                    .send(
                                            "POST",
                                            "/order",
                                            "{\"customer\":{\"id\":" + id + "}}",
                                            "Content-Type: application/json")
                                    .status()))
                    .containsExactly(200, 429, 429, 429, 200);
        }
    }

    @OnBothStacks
    void aMissingKeyIsCountedByAddressSkippedOrRefused(App.Stack stack, CapturedOutput log) {
        try (App app = stack.start("""
                ratelimit.policies:
                  typo:    { paths: /typo, limits.l: { rate: 9/min, key: "header:X-Api-Kye" } }
                  seen:    { paths: /seen, limits.l: { rate: 9/min, key: "header:X-Seen" } }
                  address: { paths: /address, limits.l: { rate: 1/min, key: "header:K", on-missing-key: address } }
                  skip:    { paths: /skip, on-missing-key: Skip, limits.l: { rate: 1/min, key: [ip, "header:K"] } }
                  refuse:  { paths: /refuse, limits.l: { rate: 1/min, key: "header:K", on-missing-key: refuse } }
                """, Anything.class)) {
            app.http.get("/seen", "X-Seen: 1");
            assertThat(Stream.of("/typo", "/seen", "/address", "/skip", "/refuse")
                            .map(path -> app.http.statuses(8, path).get(7)))
                    .containsExactly(200, 200, 429, 200, 400);
            assertThat(app.http.get("/refuse").body()).contains("lacks 'header:K'");
            assertThat(app.http.statuses(2, "/skip", "K: 1")).containsExactly(200, 429);
            await().untilAsserted(() -> assertThat(log.getOut())
                    .containsOnlyOnce("which no request has had so far")
                    .contains("header:X-Api-Kye"));
        }
    }
}
