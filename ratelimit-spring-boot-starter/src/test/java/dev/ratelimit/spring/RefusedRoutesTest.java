package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.RateLimiter;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.springframework.context.annotation.Bean;
import org.springframework.context.event.EventListener;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.reactive.function.server.RouterFunction;
import org.springframework.web.reactive.function.server.RouterFunctions;
import org.springframework.web.reactive.function.server.ServerResponse;
import reactor.core.publisher.Mono;

/** A refusal's route, in its event and in {@code http.server.requests}. */
class RefusedRoutesTest {
    static class Heard {
        final List<String> routes = new CopyOnWriteArrayList<>();

        @EventListener
        void refused(RefusalEvent event) {
            routes.add(event.route());
        }

        @EventListener
        void shadow(ShadowRefusalEvent event) {
            routes.add("shadow " + event.route());
        }
    }

    static class Mailer {
        @RateLimited(rate = "0/h")
        public Mono<String> send() {
            return Mono.just("sent");
        }
    }

    @RestController
    static class Api {
        private final Mailer mailer;

        Api(Mailer mailer) {
            this.mailer = mailer;
        }

        @GetMapping({"/closed/{id}", "/closed/latest", "/early/{id}", "/trial/{id}", "/keyed/{id}"})
        void read() {}

        @PostMapping("/mail/{to}")
        Mono<String> mail() {
            return mailer.send();
        }

        @Bean
        @App.WebFlux
        RouterFunction<ServerResponse> reactiveRoutes() {
            return RouterFunctions.route()
                    .GET("/closed/fn/{name}", request -> ServerResponse.ok().build())
                    .build();
        }

        @Bean
        @App.Mvc
        org.springframework.web.servlet.function.RouterFunction<?> routes() {
            return org.springframework.web.servlet.function.RouterFunctions.route()
                    .GET(
                            "/closed/fn/{name}",
                            request -> org.springframework.web.servlet.function.ServerResponse.ok()
                                    .build())
                    .build();
        }
    }

    @OnBothStacksAndStores
    void aRefusalHasItsTemplateAndNoClientCanMakeOneUp(App.Stack stack, App.On store) {
        try (App app = stack.start(store, """
                ratelimit.policies:
                  closed: { paths: /closed/**, limits.l: 0/h }
                  early: { paths: /early/**, stage: before-authentication, limits.l: 0/h }
                  trial: { paths: /trial/**, shadow: true, limits.l: 0/h }
                  keyed: { paths: /keyed/**, on-missing-key: refuse, limits.l: { rate: 9/h, key: header:X-Key } }
                """, Api.class, Mailer.class, Heard.class)) {
            Stream.of(
                            "/closed/1",
                            "/closed/latest",
                            "/closed/fn/a",
                            "/closed/made/up/1",
                            "/closed/made/up/2",
                            "/early/2",
                            "/trial/3",
                            "/keyed/4")
                    .forEach(app.http::get);
            app.http.send("MADEUP", "/closed/5", "");
            app.http.send("POST", "/mail/ann", "");
            app.bean(RateLimiter.class).tryAcquire(app.bean(Policies.class).get("closed"), Caller.of("job", "1"));

            assertThat(app.bean(Heard.class).routes)
                    .containsExactly(
                            "GET /closed/{id}",
                            "GET /closed/latest",
                            "GET /closed/fn/{name}",
                            "GET /closed/**",
                            "GET /closed/**",
                            "GET /early/{id}",
                            "shadow GET /trial/{id}",
                            "* /closed/**",
                            "POST /mail/{to}",
                            null);
            awaitUris(
                    app,
                    "429 /closed/{id}",
                    "429 /closed/latest",
                    "429 /closed/fn/{name}",
                    "429 /closed/**",
                    "429 /early/{id}",
                    "200 /trial/{id}",
                    "400 /keyed/{id}",
                    "429 /mail/{to}");
        }
    }

    @OnBothStacks
    void soHasOneThatSpringSecurityWouldHaveAnswered(App.Stack stack) {
        try (App app = stack.start(
                """
                ratelimit.policies:
                  login: { paths: /login, stage: before-authentication, limits.l: 0/h }
                  api: { paths: /closed/**, failed-authentications: 0/h }
                """, App.Secured.class, SecurityTest.Passwords.class, Api.class, Mailer.class, Heard.class)) {
            app.http.form("/login", "username=ann&password=wrong");
            app.http.get("/closed/1", "Accept: application/json", "Authorization: Basic YW5uOndyb25n");

            assertThat(app.bean(Heard.class).routes).containsExactly("POST /login", "GET /closed/{id}");
            awaitUris(app, "429 /login", "429 /closed/{id}");
        }
    }

    private static void awaitUris(App app, String... expected) {
        await().untilAsserted(() -> assertThat(app.bean(MeterRegistry.class)
                        .find("http.server.requests")
                        .timers())
                .extracting(timer ->
                        timer.getId().getTag("status") + " " + timer.getId().getTag("uri"))
                .containsOnly(expected));
    }
}
