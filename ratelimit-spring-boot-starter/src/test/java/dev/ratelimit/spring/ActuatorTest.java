package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Caller;
import java.util.stream.Stream;
import org.springframework.context.annotation.Bean;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The endpoint, and the API description. */
class ActuatorTest {

    private static final String POLICIES = """
            management.endpoints.web.exposure.include: "*"
            ratelimit.trusted-proxies: 127.0.0.1
            ratelimit.policies.api:
              paths: /api/**
              free-paths: /api/quota
              plans: [free, pro]
              response.body: envelope
              limits:
                minute: { rate: 2/min, plans.pro: 10/min }
                address: { rate: 5/s, burst: 9, key: ip, report: on-refusal }
                writes: { rate: 7/day, algorithm: quota, methods: write }
                trial: { rate: 13/min, shadow: true }
            """;

    @RestController
    static class Api {

        @Bean
        ReactiveCallerResolver reactiveAccounts() {
            return exchange ->
                    Mono.justOrEmpty(CallersTest.header(exchange, "Account")).map(id -> Caller.of("account", id));
        }

        @Bean
        CallerResolver accounts() {
            return request ->
                    request.getHeader("Account") == null ? null : Caller.of("account", request.getHeader("Account"));
        }

        @GetMapping({"/api/items/{id}", "/api/quota", "/open"})
        String read() {
            return "ok";
        }

        @RateLimited(rate = "1/h", cost = 1)
        @PostMapping("/export/{id:\\d+}")
        void export() {}
    }

    @OnBothStacks
    void byDefaultTheEndpointDoesNotExistEvenIfAllAreExposed(App.Stack stack) {
        try (App app = stack.start(POLICIES, Api.class)) {
            assertThat(app.http.get("/actuator/beans").status()).isEqualTo(200);
            assertThat(app.http.get("/actuator/ratelimit").status()).isEqualTo(404);
            assertThat(app.http.get("/actuator/ratelimit/console").status()).isEqualTo(404);
            assertThat(app.http.get("/actuator/ratelimit/api/account/a").status())
                    .isEqualTo(404);
            assertThat(app.http
                            .send("DELETE", "/actuator/ratelimit/api/account/a", "")
                            .status())
                    .isEqualTo(404);
        }
        try (App app = stack.start(POLICIES + "management.endpoint.ratelimit.access: read-only", Api.class)) {
            assertThat(app.http.get("/actuator/ratelimit/api/account/a").status())
                    .isEqualTo(200);
            assertThat(app.http
                            .send("DELETE", "/actuator/ratelimit/api/account/a", "")
                            .status())
                    .isEqualTo(405);
            assertThat(Stream.of("api/account/a", "published")
                            .map(path -> app.http
                                    .send(
                                            "POST",
                                            "/actuator/ratelimit/" + path,
                                            "{\"ban\":true}",
                                            "Content-Type: application/json")
                                    .status()))
                    .containsOnly(405);
            assertThat(json(app, "/actuator/ratelimit/session").get("readOnly").asBoolean())
                    .isTrue();
        }
    }

    @OnBothStacksAndStores
    void supportCanSeeAndResetACallersUsage(App.Stack stack, App.On store) {
        try (App app = stack.start(store, POLICIES + "management.endpoint.ratelimit.access: unrestricted", Api.class)) {
            String[] acme = {"Account: eu/a b%41+@c.d", "X-Forwarded-For: 2001:db8::1"};
            String url = "/actuator/ratelimit/api/account/eu/a%20b%2541+@c.d";
            assertThat(app.http.statuses(3, "/api/items/1", acme)).containsExactly(200, 200, 429);

            JsonNode policies = json(app, "/actuator/ratelimit").get("policies");
            assertThat(policies.at("/api/limits/minute/plans/pro").asString()).isEqualTo("10 per minute");
            assertThat(policies.at("/api.export/annotatedRoutes/0").asString()).isEqualTo("POST /export/{id:\\d+}");
            assertThat(json(app, url).at("/limits/minute"))
                    .hasToString(
                            "{\"plan\":\"free\",\"rate\":\"2 per minute\",\"size\":2,\"known\":true,\"used\":2,\"remaining\":0,\"resetAt\":\"2027-01-15T10:01:07.250Z\"}");
            assertThat(json(app, url).get("limits").has("address")).isFalse();
            assertThat(json(app, url + "?plan=Pro")
                            .at("/limits/minute/remaining")
                            .asInt())
                    .isEqualTo(8);
            assertThat(json(app, "/actuator/ratelimit/api/ip/2001:db8::ffff")
                            .at("/limits/address/used")
                            .asInt())
                    .isEqualTo(2);
            assertThat(Stream.of(
                                    url + "?plan=gold",
                                    "/actuator/ratelimit/api/a%22b/1",
                                    "/actuator/ratelimit/nope/account/1")
                            .map(path -> app.http.get(path).status()))
                    .containsExactly(400, 400, 404);

            assertThat(app.http.get(url + "?plan=gold").body()).contains("[free, pro]");
            assertThat(app.http.send("DELETE", url, "").status()).isEqualTo(204);
            assertThat(app.http.get("/api/items/1", acme).budget()).isEqualTo("200 2/1/60");
        }
    }

    @OnBothStacks
    void eachLimitedOperationDocumentsItsLimits(App.Stack stack) {
        try (App app = stack.start(POLICIES + "springdoc.api-docs.enabled: true", Api.class)) {
            JsonNode paths = json(app, "/v3/api-docs").get("paths");
            JsonNode item = paths.get("/api/items/{id}").get("get");

            assertThat(item.get("description").asString()).isEqualTo("""
                    **Rate limits**

                    - 2 per minute, for each caller (sliding window). On the plan pro: 10 per minute.
                    - 5 per second, burst 9, for each client address (token bucket).""");
            assertThat(item.at("/responses/200/headers").propertyNames())
                    .containsExactly("RateLimit-Limit", "RateLimit-Remaining", "RateLimit-Reset");
            assertThat(item.at("/responses/429/headers").has("Retry-After")).isTrue();
            assertThat(item.at("/responses/429/content/application~1json/schema/properties/error/properties")
                            .has("doc_url"))
                    .isTrue();
            assertThat(paths.get("/export/{id}").at("/post/description").asString())
                    .contains("1 per hour");
            assertThat(paths.get("/api/quota").at("/get/responses").propertyNames())
                    .containsExactly("200");
            assertThat(paths.get("/api/quota").at("/get/responses/200/headers").size())
                    .isEqualTo(3);
            assertThat(paths.get("/open").toString()).doesNotContain("429", "RateLimit");
            assertThat(paths.toString()).doesNotContain("x-ratelimit");
        }
    }

    private static JsonNode json(App app, String path) {
        return JsonMapper.shared().readTree(app.http.get(path).body());
    }
}
