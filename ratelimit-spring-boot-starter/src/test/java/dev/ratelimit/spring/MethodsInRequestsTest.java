package dev.ratelimit.spring;

import static dev.ratelimit.spring.MethodProxiesTest.assertMistake;
import static dev.ratelimit.spring.Worker.outcomes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.fixtures.Http;
import dev.ratelimit.spring.internal.config.PolicyRegistry;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Lazy;
import org.springframework.graphql.data.method.annotation.MutationMapping;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.ModelAttribute;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.service.annotation.GetExchange;
import reactor.core.publisher.Mono;

/** Limited methods in a web application. */
class MethodsInRequestsTest {

    private static final String POLICIES = """
            ratelimit:
              exempt.beans: staff
              policies:
                sms:
                  plans: [free, pro]
                  response.message: No more texts.
                  limits.minute: { rate: 1/min, plans.pro: 2/min }
                strict: { on-missing-key: refuse, limits.each: 1/min }
            """;

    static class Texts {

        @RateLimited("sms")
        Mono<String> byCaller() {
            return Mono.just("sent");
        }

        @RateLimited(value = "sms", key = "#tenant")
        Mono<String> byTenant(String tenant) {
            return Mono.just("sent");
        }

        @RateLimited(rate = "1/min", key = "[caller, #model]")
        Mono<String> byModel(String model) {
            return Mono.just("sent");
        }

        @RateLimited(rate = "1/min", key = "header:X-Org")
        Mono<String> byHeader() {
            return Mono.just("sent");
        }

        @RateLimited(value = "strict", key = "#tenant")
        String strict(String tenant) {
            return "sent";
        }

        @RateLimited(rate = "1/min")
        String blocking() {
            return "sent";
        }
    }

    @RestController
    static class Api {

        private final Texts texts;

        Api(Texts texts) {
            this.texts = texts;
        }

        @GetMapping("/{by}")
        Mono<String> send(@PathVariable String by, @RequestParam(required = false) String id) {
            return switch (by) {
                case "caller" -> texts.byCaller();
                case "tenant" -> texts.byTenant(id);
                case "model" -> texts.byModel(id);
                case "header" -> texts.byHeader();
                case "strict" -> Mono.just(texts.strict(id));
                default -> Mono.just(texts.blocking());
            };
        }

        @App.Mvc
        static class OnMvc {
            @Bean
            CallerResolver callers() {
                return request -> user(request.getHeader("X-User"));
            }

            @Bean
            Exemption staff() {
                return request -> request.getHeader("X-Staff") != null;
            }
        }

        @App.WebFlux
        static class OnWebFlux {
            @Bean
            ReactiveCallerResolver callers() {
                return exchange -> Mono.delay(Duration.ofMillis(1))
                        .mapNotNull(
                                later -> user(exchange.getRequest().getHeaders().getFirst("X-User")));
            }

            @Bean
            ReactiveExemption staff() {
                return exchange -> Mono.just(exchange.getRequest().getHeaders().containsHeader("X-Staff"));
            }
        }

        private static Caller user(String name) {
            return name == null ? null : Caller.of("account", name).withPlan(name.equals("pat") ? "pro" : null);
        }
    }

    @OnBothStacksAndStores
    @ExtendWith(OutputCaptureExtension.class)
    void aMethodCountsByItsRequestAndItsRefusalIsThePolicys429(App.Stack stack, App.On store, CapturedOutput log) {
        try (App app = stack.start(store, POLICIES, Texts.class, Api.class)) {
            Http http = app.http;

            assertThat(http.statuses(2, "/caller", "X-User: ann")).containsExactly(200, 429);
            assertThat(http.statuses(3, "/caller", "X-User: pat")).containsExactly(200, 200, 429);
            assertThat(http.statuses(2, "/caller", "X-User: ann", "X-Staff: yes"))
                    .containsExactly(200, 200);
            assertThat(http.get("/caller", "X-User: ann")).satisfies(refusal -> {
                assertThat(refusal.header("Retry-After")).isEqualTo("60");
                assertThat(refusal.body()).contains("No more texts.");
            });

            assertThat(http.statuses(3, "/tenant?id=t", "X-User: pat")).containsExactly(200, 200, 429);
            assertThat(http.get("/tenant?id=t", "X-User: bob").status()).isEqualTo(429);
            assertThat(http.statuses(2, "/tenant")).containsExactly(200, 429);
            assertThat(http.statuses(2, "/model?id=m", "X-User: ann")).containsExactly(200, 429);
            assertThat(http.statuses(2, "/model?id=m", "X-User: bob")).containsExactly(200, 429);
            assertThat(http.statuses(2, "/header", "X-Org: a")).containsExactly(200, 429);
            assertThat(http.statuses(2, "/header", "X-Org: b")).containsExactly(200, 429);
            assertThat(http.get("/strict").status()).isEqualTo(400);

            assertThat(http.statuses(2, "/blocking", "X-User: ann")).containsExactly(200, 429);
            assertThat(http.get("/blocking", "X-User: bob").status()).isEqualTo(stack == App.Stack.MVC ? 200 : 429);
            await().untilAsserted(() -> assertThat(
                            log.getAll().lines().filter(line -> line.contains("all calls count together")))
                    .hasSize(stack == App.Stack.MVC ? 0 : 1)
                    .allMatch(line -> line.contains("blocking()")));
        }
    }

    @RestController
    @RateLimited(rate = "2/min", key = "global")
    static class Both {

        @GetMapping("/mapped")
        String mapped() {
            return helper();
        }

        @GetExchange("/exchange")
        String exchange() {
            return "";
        }

        @MutationMapping
        void mutate() {}

        @ModelAttribute
        String helper() {
            return "";
        }

        @ExceptionHandler
        void handle(IOException e) {}
    }

    @OnBothStacks
    void aControllersAnnotationCoversEachMappingOnceAndNoHelper(App.Stack stack) {
        try (App app = stack.start("", Both.class)) {
            Both controller = app.bean(Both.class);

            assertThat(app.http.statuses(3, "/mapped")).containsExactly(200, 200, 429);
            assertThat(app.http.statuses(3, "/exchange")).containsExactly(200, 200, 429);
            assertThat(outcomes(3, controller::mutate)).isEqualTo("++-");
            assertThat(app.bean(PolicyRegistry.class).names())
                    .containsExactlyInAnyOrder("both.mapped", "both.exchange", "both.mutate");
            assertThat(app.bean(MeterRegistry.class).getMeters())
                    .anyMatch(meter -> "both.mutate".equals(meter.getId().getTag("policy")));
        }
    }

    static class Late implements Runnable {
        @Override
        @RateLimited(rate = "1/min", key = "bean:org")
        public void run() {}
    }

    @RestController
    static class MakesItLate {

        @Autowired
        BeanFactory beans;

        @Bean
        @Lazy
        Runnable late() {
            return new Late();
        }

        @Bean
        KeyResolver org() {
            return request -> request.getHeader("X-Org");
        }

        @GetMapping("/late")
        void call() {
            beans.getBean("late", Runnable.class).run();
        }
    }

    @Test
    void aBeanThatARequestMakesIsLimitedByThatRequest() {
        try (App app = App.start("spring.main.lazy-initialization: true", MakesItLate.class)) {
            assertThat(app.http.statuses(2, "/late", "X-Org: a")).containsExactly(200, 429);
            assertThat(app.http.statuses(2, "/late", "X-Org: b")).containsExactly(200, 429);
        }
    }

    @RestController
    static class Unserved {
        @GetMapping("/a")
        @RateLimited(rate = "1/s")
        void handler() {}
    }

    static class HidesItsController {
        @Bean
        @Lazy
        Object controller() {
            return new Unserved();
        }

        /** It is made after the handler mappings have looked at the beans' types. */
        @Bean
        SmartInitializingSingleton user(BeanFactory beans) {
            return () -> beans.getBean("controller");
        }
    }

    @RestController
    @RateLimited(rate = "1/s")
    static class NoMappings {
        void helper() {}
    }

    @Test
    void aHandlerThatNoMappingServesIsAMistakeOnlyWithAWebServer() {
        assertMistake(() -> App.start("", HidesItsController.class), "Unserved.handler()", "no handler mapping");
        assertMistake(() -> App.start("", NoMappings.class), "NoMappings", "has no mapping");

        try (Worker worker = Worker.start("", Unserved.class)) {
            assertThat(worker.bean(Unserved.class)).isExactlyInstanceOf(Unserved.class);
        }
    }
}
