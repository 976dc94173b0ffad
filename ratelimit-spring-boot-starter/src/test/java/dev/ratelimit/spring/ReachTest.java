package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Allowance;
import dev.ratelimit.Caller;
import dev.ratelimit.PassedThreshold;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.Http;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.boot.web.servlet.ServletRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.event.EventListener;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.stereotype.Controller;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.support.AnnotationConfigWebApplicationContext;
import org.springframework.web.servlet.DispatcherServlet;
import org.springframework.web.servlet.config.annotation.EnableWebMvc;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import tools.jackson.databind.json.JsonMapper;

/** Limits apply wherever they say that they do, and nowhere else. */
@ExtendWith(OutputCaptureExtension.class)
class ReachTest {

    @RestController
    static class Main {
        @RateLimited(rate = "1/min")
        @GetMapping("/report")
        void report() {}

        @GetMapping("/items")
        void items() {}

        @Bean
        ServletRegistrationBean<DispatcherServlet> second() {
            AnnotationConfigWebApplicationContext context = new AnnotationConfigWebApplicationContext();
            context.register(Second.class);
            ServletRegistrationBean<DispatcherServlet> servlet =
                    new ServletRegistrationBean<>(new DispatcherServlet(context), "/v2/*");
            servlet.setName("second");
            return servlet;
        }
    }

    @EnableWebMvc
    @RestController
    static class Second {
        @GetMapping({"/report", "/items"})
        void unlimited() {}

        @RateLimited(rate = "1/min")
        @GetMapping("/export")
        void export() {}

        @RateLimited("keys")
        @GetMapping("/keyed")
        void keyed() {}
    }

    @Test
    void aSecondDispatcherServletHasItsOwnHandlers() {
        try (App app = App.start("""
                ratelimit.policies:
                  items: { paths: /items, limits.l: 1/min }
                  keys.limits.l: { rate: 1/min, key: ip }
                """, Main.class)) {
            assertThat(Stream.of("/v2/report", "/v2/items", "/v2/export", "/v2/keyed", "/report", "/items", "/export")
                            .map(path -> app.http.statuses(2, path).toString()))
                    .containsExactly(
                            "[200, 200]",
                            "[200, 200]",
                            "[200, 429]",
                            "[200, 429]",
                            "[200, 429]",
                            "[200, 429]",
                            "[404, 404]");
        }
    }

    @OnBothStacks
    void healthProbesAreLimitedOnlyByAPolicyThatNamesThem(App.Stack stack) {
        String probes = """
                management.endpoints.web.exposure.include: "*"
                management.endpoint.health.probes: { enabled: true, add-additional-paths: true }
                management.endpoint.health.group.own: { include: [ping], additionalPath: "server:/healthz" }
                ratelimit.policies:
                  all: { paths: [/**, /actuator/**], limits.l: 0/min }
                  guard: { paths: /**, stage: before-authentication, limits.l: 1/min }
                """;
        try (App app = stack.start(probes, Anything.class)) {
            assertThat(Stream.of("/x", "/actuator/beans", "/actuator/health/../../x", "/actuator/healthy")
                            .map(path -> app.http.get(path).status()))
                    .containsOnly(429);
            assertThat(Stream.of("/actuator/health", "/actuator/health/liveness", "/livez", "/readyz", "/healthz")
                            .map(path -> app.http.get(path).budget()))
                    .containsOnly("200 -/-/-");
            assertThat(app.http
                            .get("/actuator/health", SignInTest.basic("ann:guess"))
                            .status())
                    .isEqualTo(429);
        }
        try (App app = stack.start(
                probes
                        + "  health: { paths: /manage/up, limits.l: 1/min }\nmanagement.endpoints.web: { base-path: /manage, path-mapping.health: up }",
                Anything.class)) {
            assertThat(app.http.statuses(2, "/manage/up")).containsExactly(200, 429);
            assertThat(app.http.statuses(2, "/manage/up/liveness")).containsOnly(200);
        }
    }

    @Controller
    static class Forwards {
        @RateLimited("api")
        @GetMapping("/cheap")
        String cheap() {
            return "forward:/costly";
        }

        @RateLimited(value = "api", cost = 5)
        @GetMapping("/costly")
        ResponseEntity<Void> costly() {
            return ResponseEntity.ok().build();
        }

        @GetMapping("/public/page")
        String page() {
            return "forward:/views/page.html";
        }
    }

    @Test
    void aForwardPaysForACostlierHandlerAndNotForAView() {
        try (App app = App.start(
                "ratelimit.policies.api: { paths: /**, exclude-paths: /public/**, limits.l: 20/min }",
                Forwards.class)) {
            assertThat(Stream.of("/public/page", "/cheap", "/costly")
                            .map(path -> app.http.get(path).budget()))
                    .containsExactly("404 -/-/-", "200 20/15/60", "200 20/10/60");
        }
    }

    @Test
    void aGlobalKeyHoldsForCodeToo() {
        try (App app = App.start("ratelimit.policies.vendor.limits.l: { rate: 2/min, key: global }")) {
            Policy vendor = app.bean(Policies.class).get("vendor");
            assertThat(IntStream.range(0, 10)
                            .filter(i -> app.bean(RateLimiter.class)
                                    .tryAcquire(vendor, Caller.of("tenant", "t" + i))
                                    .admitted()))
                    .hasSize(2);
        }
    }

    @OnBothStacks
    void aRequestThatSecurityAnswersUnderAWildcardIsLoggedOnce(App.Stack stack, CapturedOutput log) {
        try (App app = stack.start(
                "ratelimit.policies.p: { paths: [/log*, /x/**], limits.l: 9/min }",
                App.Secured.class,
                SignInTest.Passwords.class,
                PasswordSite.class,
                Anything.class)) {
            app.http.get("/x/1");
            app.http.get("/x/1", "Accept: text/html");
            app.http.get("/x/1", SignInTest.basic("ann:right"));
            assertThat(log.getOut()).doesNotContain("did not limit");

            IntStream.range(0, 3).forEach(i -> app.http.form("/login", "username=ann&password=wrong"));
            await().untilAsserted(() -> assertThat(log.getOut().lines())
                    .filteredOn(line -> line.contains("did not limit"))
                    .singleElement()
                    .asString()
                    .contains("ERROR", "/log*", "before-authentication"));
        }
    }

    static class Faulty {
        final List<PassedThreshold> mails = new CopyOnWriteArrayList<>();

        @Bean
        RefusalWriter writer() {
            return (refusal, request, response) -> {
                response.setContentType("text/html");
                response.getWriter().write("<half");
                throw request.getParameter("io") == null
                        ? new UncheckedIOException(new IOException())
                        : new IllegalStateException();
            };
        }

        @Bean
        ReactiveRefusalWriter reactiveWriter() {
            return (refusal, exchange) -> {
                exchange.getResponse().getHeaders().setContentType(MediaType.TEXT_HTML);
                return exchange.getResponse().writeWith(Flux.error(new IOException()));
            };
        }

        @Bean
        ReactiveCallerResolver reactiveAccounts() {
            return exchange -> Mono.just(accounts().resolve(null));
        }

        @Bean
        CallerResolver accounts() {
            return request -> Caller.of("account", "acme").withAllowance("apj", "l", Allowance.of("9/month"));
        }

        @EventListener
        void mail(PassedThreshold event) {
            mails.add(event);
        }
    }

    @OnBothStacks
    void theApplicationsOwnMistakesDoNoHarmAndAreNamed(App.Stack stack, CapturedOutput log) {
        try (App app = stack.start(
                "ratelimit.policies.api: { paths: /**, limits: { l: 2/min, trial: { rate: 2/month, shadow: true, thresholds: 50% } } }",
                Anything.class, Faulty.class)) {
            app.http.statuses(2, "/x");
            Http.Answer refusal = app.http.get("/x");

            assertThat(refusal.budget() + " " + refusal.header("Content-Type"))
                    .isEqualTo("429 2/0/60 application/problem+json");
            assertThat(JsonMapper.shared()
                            .readTree(refusal.body())
                            .get("detail")
                            .asString())
                    .isEqualTo("Too many requests. Retry after 60 seconds.");
            assertThat(app.bean(Faulty.class).mails).isEmpty();
            await().untilAsserted(
                            () -> assertThat(log.getOut()).containsOnlyOnce("the policy 'apj', which does not exist"));
        }
    }
}
