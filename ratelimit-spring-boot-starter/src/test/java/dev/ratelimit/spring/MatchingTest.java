package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Algorithm;
import dev.ratelimit.spring.internal.http.CurrentRules;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.context.annotation.Bean;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.reactive.config.WebFluxConfigurer;
import org.springframework.web.servlet.ModelAndView;
import org.springframework.web.servlet.config.annotation.PathMatchConfigurer;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;
import org.springframework.web.servlet.function.RouterFunction;
import org.springframework.web.servlet.function.RouterFunctions;
import org.springframework.web.servlet.function.ServerResponse;
import org.springframework.web.util.pattern.PathPatternParser;

/** Which policies a request meets, and that it meets each once. */
class MatchingTest {

    @RestController
    static class Awkward {

        final AtomicInteger calls = new AtomicInteger();

        @RateLimited(rate = "10/min")
        @GetMapping("/async")
        Callable<String> async() {
            return () -> "" + calls.incrementAndGet();
        }

        @RateLimited(rate = "10/min")
        @GetMapping("/throws")
        String fails() {
            throw new IllegalStateException("call " + calls.incrementAndGet());
        }

        @RateLimited("ten")
        @GetMapping("/forwards")
        ModelAndView forwards() {
            return new ModelAndView("forward:/target");
        }

        @GetMapping("/back-door")
        ModelAndView backDoor() {
            return new ModelAndView("forward:/target");
        }

        @RateLimited("ten")
        @GetMapping("/target")
        String target() {
            return "" + calls.incrementAndGet();
        }
    }

    @Test
    void anAwkwardHandlerIsChargedOnceAndKeepsItsHeaders() {
        try (App app = App.start("""
                ratelimit.policies:
                  ten: { limits.l: 10/min }
                  all: { paths: /**, limits.l: 11/min }
                """, Awkward.class)) {
            for (String path : List.of("/async", "/throws", "/forwards", "/back-door")) {
                app.clock.advance(60_000);
                app.bean(Awkward.class).calls.set(0);

                List<String> answers = Stream.generate(() -> app.http.get(path).budget())
                        .limit(11)
                        .toList();

                assertThat(answers.get(0)).as(path).isEqualTo((path.equals("/throws") ? 500 : 200) + " 10/9/60");
                assertThat(answers.get(10)).as(path).isEqualTo("429 10/0/60");
                assertThat(app.bean(Awkward.class).calls).as(path).hasValue(10);
            }
        }
    }

    @RestController
    static class Logins {

        final AtomicInteger calls = new AtomicInteger();

        @GetMapping("/login")
        int byPath() {
            return calls.incrementAndGet();
        }

        @RateLimited(rate = "1/min")
        @GetMapping("/lookup")
        int byAnnotation() {
            return calls.incrementAndGet();
        }
    }

    static class AnyCase implements WebMvcConfigurer {

        @App.WebFlux
        static class OnWebFlux implements WebFluxConfigurer {
            @Override
            public void configurePathMatching(org.springframework.web.reactive.config.PathMatchConfigurer paths) {
                paths.setUseCaseSensitiveMatch(false);
            }
        }

        @Override
        public void configurePathMatch(PathMatchConfigurer paths) {
            PathPatternParser parser = new PathPatternParser();
            parser.setCaseSensitive(false);
            paths.setPatternParser(parser);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "MVC, '', ''",
        "MVC, /shop, ''",
        "MVC, '', /mvc",
        "MVC, /shop, /mvc",
        "WEBFLUX, '', ''",
        "WEBFLUX, /shop, ''"
    })
    void noSpellingOfASpentPathReachesItsHandler(App.Stack stack, String context, String servlet) {
        try (App app = stack.start("""
                server.servlet.context-path: "%s"
                spring.webflux.base-path: "${server.servlet.context-path}"
                spring.mvc.servlet.path: "%s/"
                ratelimit.policies.login: { paths: /login, limits.l: 1/min }
                """.formatted(context, servlet), Logins.class, AnyCase.class)) {
            String base = context + servlet;
            for (String rest : List.of("ogin", "ookup")) {
                assertThat(app.http.get(base + "/l" + rest).status()).isEqualTo(200);

                for (String spelling : List.of(
                        "/l%s", "/%%6c%s", "/l%s;a=1", "/l%s?a=1", "/L%s", "/l%s/", "/x/../l%s", "/./l%s", "//l%s")) {
                    assertThat(app.http.get(base + spelling.formatted(rest)).status())
                            .as(spelling)
                            .isEqualTo(429);
                }
                assertThat(app.http.send("HEAD", base + "/l" + rest, "").status())
                        .isEqualTo(429);
                assertThat(app.http
                                .get(base.replace("s", "%73").replace("m", "%6d") + "/l" + rest)
                                .status())
                        .isNotEqualTo(200);
            }
            assertThat(app.bean(Logins.class).calls).hasValue(2);
        }
    }

    @OnBothStacks
    void exclusionsFreePathsAndMethodsNarrowAPolicy(App.Stack stack) {
        try (App app = stack.start("""
                ratelimit.policies:
                  api:
                    paths: [api/**, "/{tenant}/files/*"]
                    exclude-paths: /api/public/**, /api/health
                    free-paths: /api/quota
                    methods: get, Write
                    limits.l: 3/min
                """, Anything.class)) {
            assertThat(app.http.get("/elsewhere").budget()).isEqualTo("200 -/-/-");
            assertThat(app.http.get("/api/public/x").budget()).isEqualTo("200 -/-/-");
            assertThat(app.http.send("OPTIONS", "/api/x", "").budget()).isEqualTo("200 -/-/-");
            assertThat(app.http.get("/api/quota").budget()).isEqualTo("200 3/3/0");
            assertThat(app.http.get("/api/public/../x").budget()).isEqualTo("200 3/2/60");
            assertThat(app.http.get("/acme/files/").budget()).isEqualTo("200 3/1/60");
            assertThat(app.http.send("PURGE", "/api", "").budget()).endsWith(" 3/0/60");
            assertThat(app.http.get("/api/health/").status()).isEqualTo(429);
            assertThat(app.http.get("/api/quota").budget()).isEqualTo("200 3/0/60");
        }
    }

    @Retention(RetentionPolicy.RUNTIME)
    @RateLimited(rate = "7/min")
    @interface Costly {}

    interface Documented {
        @RateLimited(rate = "${limits.inherited}")
        @GetMapping("/inherited")
        String inherited();
    }

    @RestController
    @RequestMapping("/c")
    @RateLimited(rate = "5/min")
    static class Annotated implements Documented {

        @GetMapping("/one")
        void one() {}

        @GetMapping("/two")
        void two() {}

        @RateLimited(rate = "9/min")
        @GetMapping("/raised")
        void raised() {}

        @RateLimited(rate = "2/min")
        @GetMapping("/items/{id}")
        void item() {}

        @RateLimited(rate = "3/min")
        @GetMapping("/items/new")
        void fresh() {}

        @RateLimited(rate = "4/min")
        @GetMapping(path = "/search", params = "deep")
        void search(@RequestParam boolean deep) {}

        @RateLimited(rate = "6/min")
        @GetMapping("/search")
        void search() {}

        @RateLimited(rate = "1/s", burst = 3)
        @RateLimited(rate = "2/day", algorithm = Algorithm.QUOTA, key = "global")
        @GetMapping("/both")
        void both() {}

        @Costly
        @GetMapping("/composed")
        void composed() {}

        @Override
        public String inherited() {
            return "ok";
        }
    }

    @RestController
    @RateLimited("Wide")
    static class Shared {

        @GetMapping("/s/plain")
        void plain() {}

        @RateLimited(value = "wide", cost = 5)
        @GetMapping("/s/costly")
        void costly() {}
    }

    @OnBothStacksAndStores
    void anAnnotationFollowsTheHandlerThatSpringChooses(App.Stack stack, App.On store) {
        try (App app = stack.start(store, """
                limits.inherited: 8/min
                ratelimit.policies.wide: { paths: [/c/items/**, /s/costly], limits.l: 20/min }
                """, Annotated.class, Shared.class)) {
            Map<String, String> expected = new LinkedHashMap<>();
            expected.put("/c/one", "200 5/4/60");
            expected.put("/c/two", "200 5/4/60");
            expected.put("/c/raised", "200 9/8/60");
            expected.put("/c/items/7", "200 2/1/60");
            expected.put("/c/items/new", "200 3/2/60");
            expected.put("/c/search?deep=true", "200 4/3/60");
            expected.put("/c/search", "200 6/5/60");
            expected.put("/c/both", "200 2/1/50393");
            expected.put("/c/composed", "200 7/6/60");
            expected.put("/c/inherited", "200 8/7/60");
            expected.put("/s/plain", "200 20/17/60");
            expected.put("/s/costly", "200 20/12/60");

            expected.forEach((path, budget) ->
                    assertThat(app.http.get(path).budget()).as(path).isEqualTo(budget));
            assertThat(app.http.send("POST", "/s/plain", "").budget()).isEqualTo("405 20/11/60");
            assertThat(app.http.send("POST", "/c/one", "").budget()).isEqualTo("405 -/-/-");
            assertThat(app.http.statuses(3, "/c/items/7")).containsExactly(200, 429, 429);
            assertThat(app.http.get("/s/plain").budget()).isEqualTo("200 20/9/60");
        }
    }

    @RestController
    static class CatchAll {
        @RateLimited(rate = "1/min")
        @GetMapping("/**")
        void everything() {}

        @RateLimited(rate = "1/min")
        @GetMapping("/things/{id}")
        void thing() {}

        @Bean
        org.springframework.web.reactive.function.server.RouterFunction<?> reactive() {
            var ok = org.springframework.web.reactive.function.server.ServerResponse.ok()
                    .build();
            return org.springframework.web.reactive.function.server.RouterFunctions.route()
                    .GET("/things/special", request -> ok)
                    .GET("/functional", request -> ok)
                    .build();
        }

        @Bean
        RouterFunction<?> functional() {
            return RouterFunctions.route()
                    .GET("/things/special", request -> ServerResponse.ok().build())
                    .GET("/functional", request -> ServerResponse.ok().build())
                    .build();
        }
    }

    @OnBothStacks
    void aCatchAllAnnotationLeavesOtherHandlersAlone(App.Stack stack) {
        try (App app = stack.start("", CatchAll.class)) {
            assertThat(app.http.statuses(2, "/page")).containsExactly(200, 429);
            assertThat(app.http.statuses(2, "/actuator/health")).containsOnly(200);
            assertThat(app.http.statuses(2, "/functional")).containsOnly(200);
        }
    }

    @OnBothStacks
    void aFunctionalRouteIsNotChargedForAnAnnotatedOneThatItShadows(App.Stack stack) {
        try (App app = stack.start("", CatchAll.class)) {
            assertThat(app.http.statuses(2, "/things/special")).containsOnly(200);
            assertThat(app.http.statuses(2, "/things/1")).containsExactly(200, 429);
        }
    }

    @Test
    void aForwardMeetsItsTargetsPathPolicy() {
        try (App app = App.start("""
                ratelimit.policies:
                  ten: { limits.l: 10/min }
                  trial: { paths: /back-door, shadow: true, limits.l: 9/min }
                  target: { paths: /target, limits.l: 1/min }
                """, Awkward.class)) {
            assertThat(app.http.statuses(2, "/back-door")).containsExactly(200, 429);
        }
    }

    @RestController
    @RateLimited(rate = "1/min", cost = 1)
    static class OnTrial {
        @RateLimited(rate = "1/s", shadow = true, cost = 2)
        @GetMapping("/trial")
        void trial() {}
    }

    @RestController
    public interface Port {
        @GetMapping("/proxied")
        String proxied();
    }

    static class Adapter implements Port {
        @Override
        @RateLimited(rate = "1/min")
        public String proxied() {
            return "ok";
        }
    }

    static class Proxied {
        @Bean
        Port port() {
            return (Port) new ProxyFactory(new Adapter()).getProxy();
        }
    }

    @OnBothStacks
    void neitherATrialNorAProxyHidesALimit(App.Stack stack) {
        try (App app = stack.start("", OnTrial.class, Proxied.class)) {
            assertThat(app.http.statuses(2, "/trial")).containsExactly(200, 429);
            assertThat(app.http.statuses(2, "/proxied")).containsExactly(200, 429);
            assertThat(app.bean(CurrentRules.class).get().policy("adapter.proxied"))
                    .isPresent();
        }
    }

    @RestController
    static class ByContentType {
        @RateLimited("api")
        @PostMapping(
                path = {"/both", "/one"},
                consumes = "application/json")
        void json() {}

        @RateLimited("api")
        @PostMapping(path = "/both", consumes = "text/plain")
        void text() {}

        @RateLimited("other")
        @PostMapping(path = "/one", consumes = "text/plain")
        void otherText() {}
    }

    @OnBothStacks
    void aRequestThatNoHandlerTakesSpendsOnlyFromThePoliciesThatAllOfThemHave(App.Stack stack) {
        try (App app = stack.start(
                "ratelimit.policies: { api.limits.l: 5/min, other.limits.l: 7/min }", ByContentType.class)) {
            assertThat(app.http
                            .send("POST", "/both", "x", "Content-Type: image/png")
                            .budget())
                    .isEqualTo("415 5/4/60");
            assertThat(app.http
                            .send("POST", "/one", "x", "Content-Type: image/png")
                            .budget())
                    .isEqualTo("415 -/-/-");
        }
    }
}
