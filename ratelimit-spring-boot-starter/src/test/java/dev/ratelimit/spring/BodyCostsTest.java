package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.RateLimiter;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.client.RestClient;
import org.springframework.web.reactive.function.client.WebClient;
import reactor.core.publisher.Flux;

/** Costs that are read from the body of a request, or of its response. */
class BodyCostsTest {

    private static final String POLICY = """
            ratelimit.policies.chat:
              paths: POST /**
              units.tokens: { cost: "param:max", default-cost: 100, final-cost: "response-body:usage.in + usage.out" }
              limits.tokens: { rate: 10k/min, unit: tokens, key: global }
            """;
    private static final String JSON = "Content-Type: application/json";

    @RestController
    static class Echo {
        @PostMapping("/whole")
        String whole(@RequestBody String body) {
            return body;
        }

        @PostMapping(path = "/stream", produces = "text/event-stream")
        Flux<String> stream(@RequestBody String body) {
            return Flux.just(body.split("\n", -1));
        }

        @PostMapping("/encoding")
        String encoding(@RequestHeader("Accept-Encoding") String accepted) {
            return accepted;
        }
    }

    @OnBothStacks
    void theResponsesBodyStatesTheFinalCost(App.Stack stack) {
        try (App app = stack.start(App.On.REDIS, POLICY, Echo.class)) {
            String whole = "{\"usage\":{\"in\":3,\"out\":4}}";
            assertThat(app.http.send("POST", "/whole", whole, JSON).body()).isEqualTo(whole);
            assertThat(used(app)).as("settled before the client has the answer").isEqualTo(7);

            app.http.send(
                    "POST", "/stream", "{\"usage\":{\"in\":20,\"out\":1}}\n{\"usage\":{\"out\":500}}\n[DONE]", JSON);
            await().until(() -> used(app) == 527);

            for (String silent : new String[] {"{}", "{\"usage\":{\"in\":3}}", "{\"usage\":{\"in\":0,\"out\":0}}"}) {
                app.http.send("POST", "/whole", silent, JSON);
            }
            assertThat(used(app)).as("three reservations stand").isEqualTo(827);

            assertThat(app.http
                            .send("POST", "/encoding", "", "Accept-Encoding: gzip, br")
                            .body())
                    .isEqualTo("identity");
        }
    }

    @OnBothStacks
    void aCostThatIsThereAndIsNoNumberIsRefused(App.Stack stack) {
        try (App app = stack.start(POLICY, Echo.class)) {
            assertThat(Stream.of(
                            "{}", "{\"n\":5}", "[ ]", "[5,{}]", "[".repeat(40) + "5" + "]".repeat(40), "true", "\"\""))
                    .allSatisfy(value -> assertThat(app.http
                                    .send("POST", "/whole", "{\"max\":" + value + "}", JSON)
                                    .status())
                            .as(value)
                            .isEqualTo(400));
            assertThat(used(app)).isZero();

            assertThat(app.http
                            .send("POST", "/whole", "{\"max\":null,\"other\":{}}", JSON)
                            .budget())
                    .isEqualTo("200 10000/9900/60");
        }
    }

    @Test
    void anOutgoingCallsResponseStatesItToo() {
        try (App backend = App.start("ratelimit.enabled: false", Echo.class);
                Worker worker =
                        Worker.start(POLICY.replace("  paths: POST /**\n", "").replace("param:", "query:"))) {
            String url = "http://127.0.0.1:" + backend.http.port() + "/whole";
            String body = "{\"usage\":{\"in\":3,\"out\":4}}";

            RestClient.builder()
                    .requestInterceptor(worker.bean(RestClientLimits.class).of("chat"))
                    .build()
                    .post()
                    .uri(url)
                    .body(body)
                    .retrieve()
                    .body(String.class);
            WebClient.builder()
                    .filter(worker.bean(WebClientLimits.class).of("chat"))
                    .build()
                    .post()
                    .uri(url)
                    .bodyValue(body)
                    .retrieve()
                    .bodyToMono(String.class)
                    .block();

            await().until(() -> worker.used("chat", "tokens") == 14);
        }
    }

    private static long used(App app) {
        return app.bean(RateLimiter.class)
                .usage(app.bean(Policies.class).get("chat"), Caller.EVERYONE)
                .usage("tokens")
                .used()
                .orElseThrow();
    }
}
