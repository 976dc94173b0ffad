package dev.ratelimit.spring;

import static dev.ratelimit.spring.Worker.outcomes;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.Decision;
import dev.ratelimit.PassedThreshold;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.Http;
import dev.ratelimit.fixtures.Race;
import dev.ratelimit.fixtures.RedisProcess;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.reflect.Method;
import java.nio.file.Path;
import java.security.Principal;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.beans.BeanUtils;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.context.event.EventListener;
import org.springframework.http.ResponseEntity;
import org.springframework.mock.web.MockHttpServletRequest;
import org.springframework.security.core.authority.AuthorityUtils;
import org.springframework.security.oauth2.jwt.Jwt;
import org.springframework.security.oauth2.server.resource.authentication.JwtAuthenticationToken;
import org.springframework.test.context.TestContextManager;
import org.springframework.test.util.ReflectionTestUtils;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.client.RestClient;
import org.springframework.web.reactive.function.client.WebClient;

/** Runs each recipe from the manual's own text, on Redis, and checks what the text promises. */
class RecipesTest {

    private static final Path DOCS = Manual.ROOT.resolve("docs");
    private static final String JSON = "Content-Type: application/json";

    /** {@link SignInTest} and {@link FairWaitingTest} run these, from the same text. */
    private static final List<String> TESTED_ELSEWHERE =
            List.of("recipes.md#Sign-in protection", "methods.md#A background job");

    /** The sections that a test runs, as page#heading. The last one is what it tests. */
    @Retention(RetentionPolicy.RUNTIME)
    @interface Recipe {
        String[] value();
    }

    /** Signs a request in from the headers Tenant, Plan and Role, and notes thresholds. */
    static class Surroundings {
        final List<PassedThreshold> thresholds = new CopyOnWriteArrayList<>();

        @Bean
        Filter signIn() {
            return (request, response, chain) -> chain.doFilter(
                    new HttpServletRequestWrapper((HttpServletRequest) request) {
                        @Override
                        public Principal getUserPrincipal() {
                            return getHeader("Tenant") == null
                                    ? null
                                    : new JwtAuthenticationToken(
                                            Jwt.withTokenValue("t")
                                                    .header("alg", "none")
                                                    .subject(requireNonNullElse(getHeader("User"), "ann"))
                                                    .claim("tenant", getHeader("Tenant"))
                                                    .claim("plan", requireNonNullElse(getHeader("Plan"), "free"))
                                                    .build(),
                                            AuthorityUtils.createAuthorityList(
                                                    requireNonNullElse(getHeader("Role"), "none")));
                        }

                        @Override
                        public boolean isUserInRole(String role) {
                            return role.equals(getHeader("Role"));
                        }
                    },
                    response);
        }

        @EventListener
        void hear(PassedThreshold event) {
            thresholds.add(event);
        }
    }

    @RestController
    static class Generous {
        @RateLimited(rate = "100/min")
        @GetMapping("/generous")
        void generous() {}
    }

    /** Answers as an AI backend does. */
    @RestController
    static class Backend {
        @PostMapping("/v1/chat")
        String chat() {
            return "{\"usage\":{\"total_tokens\":42}}";
        }

        @GetMapping({"/a/{id}", "/b"})
        void other() {}
    }

    @RestController
    static class Model {
        @PostMapping("/chat/ask")
        ResponseEntity<Void> ask(@RequestParam(defaultValue = "200") int status, Costs costs) {
            costs.report("tokens", 42);
            return ResponseEntity.status(status).build();
        }
    }

    private ManualCode code;
    private String text;
    private App app;

    @BeforeEach
    void readRecipe(TestInfo test) {
        Recipe recipe = test.getTestMethod().orElseThrow().getAnnotation(Recipe.class);
        if (recipe != null) {
            code = ManualCode.of(page(recipe.value()[0]));
            text = Stream.of(recipe.value())
                    .map(name -> Manual.section(page(name), name.substring(name.indexOf('#') + 1)))
                    .collect(joining("\n"));
        }
    }

    @AfterEach
    void stop() {
        if (app != null) {
            app.close();
        }
    }

    @Test
    void eachSectionWithCodeHasATest() {
        Stream<String> sections = Stream.of(
                        "recipes", "callers", "methods", "webflux", "testing", "examples", "from-bucket4j")
                .flatMap(page -> Stream.of(
                                Manual.read(DOCS.resolve(page + ".md")).split("\n## "))
                        .filter(section ->
                                !Manual.blocks(section, "(?:java|yaml)").isEmpty())
                        .map(section -> page + ".md#"
                                + section.lines().findFirst().orElseThrow().replace("# ", "")));
        Stream<String> tested = Stream.of(getClass().getDeclaredMethods())
                .flatMap(method -> Stream.ofNullable(method.getAnnotation(Recipe.class)))
                .map(recipe -> recipe.value()[recipe.value().length - 1]);

        assertThat(sections)
                .isSubsetOf(Stream.concat(tested, TESTED_ELSEWHERE.stream()).toList());
    }

    @Test
    void theKotlinExampleIsWhatItsConsumerApplicationTests() {
        assertThat(Manual.read(Path.of("src/it/kotlin/src/test/kotlin/consumer/KotlinTest.kt")))
                .contains(Manual.blocks(DOCS.resolve("methods.md"), "kotlin"));
    }

    @Test
    @Recipe("recipes.md#Paid plans with a monthly quota")
    void paidPlans() {
        start();

        assertThat(get("/api/a", "Tenant: a").budget()).isEqualTo("200 100/99/60");
        assertThat(get("/api/a", "Tenant: a", "User: bob").budget()).isEqualTo("200 100/98/60");
        assertThat(get("/api/a", "Tenant: b", "Plan: pro").budget()).isEqualTo("200 1000/999/60");
        assertThat(get("/api/a", "Tenant: c", "Plan: business").budget()).isEqualTo("200 10000/9999/60");
        get("/api/a?status=500", "Tenant: a");
        await().until(() -> used("api", "monthly", Caller.of("tenant", "a")) == 2);

        for (int minute = 0; minute < 19; minute++) {
            app.clock.advance(60_000);
            spend("api", Caller.of("tenant", "a"), 100);
        }
        app.clock.advance(60_000);
        assertThat(admitted(100, "GET /api/a", "Tenant: a")).isEqualTo(98);
        assertThat(get("/api/quota", "Tenant: a").budget()).startsWith("200 2000/0/");
        assertThat(app.bean(Surroundings.class).thresholds)
                .extracting(PassedThreshold::percent)
                .containsExactly(80);
        app.clock.set("2027-02-01T00:00:00Z");
        assertThat(get("/api/a", "Tenant: a").status()).isEqualTo(200);
    }

    @Test
    @Recipe("recipes.md#A tenant's read and write budgets")
    void readsAndWrites() {
        start();

        assertThat(admitted(22, "POST /booking/a", "Tenant: a")).isEqualTo(20);
        assertThat(get("/booking/a", "Tenant: a").budget()).isEqualTo("200 60/59/1/read");
        assertThat(admitted(61, "GET /booking/a", "Tenant: a")).isEqualTo(59);

        for (int i = 0; i < 99; i++) {
            app.clock.advance(20_000);
            spend("booking", Caller.of("user", "ann"), i == 0 ? 15 : 20);
        }
        app.clock.advance(20_000);
        assertThat(send("POST /booking/a", "Tenant: a").budget())
                .startsWith("200 20/4/")
                .endsWith("/write");
    }

    @Test
    @Recipe("recipes.md#One limit for several routes")
    void severalRoutes() {
        start();

        assertThat(remaining(
                        "POST /orders", "PUT /orders/1", "DELETE /orders/2", "PATCH /carts/1", "DELETE /carts/preview"))
                .isEqualTo("19 18 17 16 15");
        assertThat(remaining("GET /orders", "PUT /orders", "POST /orders/1", "GET /carts/1", "POST /carts/preview"))
                .isEqualTo("- - - - -");
        assertThat(admitted(17, "POST /orders")).isEqualTo(15);
    }

    @Test
    @Recipe({"recipes.md#Paid plans with a monthly quota", "recipes.md#A costly endpoint"})
    void costlyEndpoints() {
        start();

        assertThat(admitted(4, "POST /api/exports", "Tenant: a")).isEqualTo(3);
        assertThat(get("/api/report?months=6", "Tenant: a").budget()).isEqualTo("200 100/19/60");
        assertThat(get("/api/report?months=0", "Tenant: b").budget()).isEqualTo("200 100/0/60");
        get("/api/report?months=x", "Tenant: c");
        assertThat(used("api", "minute", Caller.of("tenant", "c"))).isEqualTo(100);
        assertThat(get("/api/report?months=101", "Tenant: d").status()).isEqualTo(429);
    }

    @Test
    @Recipe("recipes.md#A default for everything else")
    void aDefaultBesideAGuard() {
        start(Generous.class);

        assertThat(admitted(62, "GET /other")).isEqualTo(60);
        assertThat(admitted(102, "GET /generous")).isEqualTo(100);
        assertThat(used("guard", "address", Caller.of("ip", "127.0.0.1"))).isEqualTo(164);
        assertThat(get("/actuator").status()).isEqualTo(200);
    }

    @Test
    @Recipe("recipes.md#Smoothing bursts")
    void smoothing() {
        start();
        assertThat(admitted(10, "POST /ingest")).isEqualTo(10);

        CompletableFuture<Http.Answer> eleventh = CompletableFuture.supplyAsync(() -> send("POST /ingest"));
        await().during(Duration.ofMillis(200)).until(() -> !eleventh.isDone());
        app.clock.advance(20);
        assertThat(eleventh.join().status()).isEqualTo(200);

        List<CompletableFuture<Decision>> twoSecondsOfWaiters = Stream.generate(() -> app.bean(RateLimiter.class)
                        .acquireAsync(
                                app.bean(Policies.class).get("ingest"),
                                Caller.of("ip", "127.0.0.1"),
                                Duration.ofMinutes(1)))
                .limit(110)
                .toList();
        assertThat(send("POST /ingest").status()).isEqualTo(429);
        twoSecondsOfWaiters.forEach(waiter -> waiter.cancel(false));
    }

    @Test
    @Recipe("recipes.md#From code")
    void fromCode() {
        start();

        assertThat(Stream.of(600, 600, 400, 1).map(rows -> call("Importer", "mayImport", "a", rows)))
                .containsExactly(true, false, true, false);
        assertThat(call("Importer", "mayImport", "b", 1000)).isEqualTo(true);
        app.clock.set("2027-01-16T00:00:00Z");
        assertThat(call("Importer", "mayImport", "a", 1000)).isEqualTo(true);
    }

    @Test
    @Recipe("recipes.md#Several policies, refunds and usage from code")
    void claimsRefundsAndUsage() {
        start();
        Runnable works = () -> {};
        Runnable fails = () -> {
            throw new IllegalStateException();
        };

        assertThatIllegalStateException().isThrownBy(() -> call("Texts", "send", "a", "555", fails));
        assertThat(IntStream.range(0, 4).mapToObj(i -> call("Texts", "send", "a", "555", works)))
                .containsExactly(true, true, true, false);
        assertThat(call("Texts", "send", "b", "555", works)).isEqualTo(false);
        assertThat(Stream.of("a", "a", "b").map(tenant -> call("Texts", "left", tenant)))
                .containsExactly(OptionalLong.of(497), OptionalLong.of(497), OptionalLong.of(500));
    }

    @Test
    @Recipe("recipes.md#With no Spring")
    @ExtendWith(OutputCaptureExtension.class)
    void withNoSpring(CapturedOutput output) {
        Class<?> crawler = ManualCode.compile(Manual.blocks(text, "java")
                        .get(0)
                        .replace("redis://localhost:6379", RedisProcess.shared().url()))
                .type("Crawler");

        for (int i = 0; i < 31; i++) {
            ReflectionTestUtils.invokeMethod(crawler, "main", (Object) new String[0]);
        }

        assertThat(output.getOut().lines().filter("Fetch it"::equals)).hasSize(30);
        assertThat(output.getOut()).containsOnlyOnce("Wait PT");
    }

    @Test
    @Recipe({"callers.md#Plans", "callers.md#Your own callers"})
    void ownCallers() {
        start();
        HttpServletRequest request = new MockHttpServletRequest();
        CallerResolver resolver = app.bean(CallerResolver.class);
        assertThat(resolver.resolve(request)).isNull();

        request.setAttribute(
                "account",
                BeanUtils.instantiateClass(code.type("Account").getDeclaredConstructors()[0], "acme", "pro", "7/min"));

        assertThat(app.bean(RateLimits.class)
                        .usage("api", request)
                        .usage("minute")
                        .size())
                .hasValue(7);
    }

    @Test
    @Recipe("callers.md#Plans")
    void plans() {
        start(ByPlan.class);

        assertThat(get("/api/a").budget()).startsWith("429 0/0/");
        assertThat(Stream.of("free", "unknown", "staff", "pro")
                        .map(plan -> get("/api/a", "Plan: " + plan).budget()))
                .containsExactly("200 100/99/60", "200 100/98/60", "200 -/-/-", "200 1000/997/60");
    }

    static class ByPlan implements CallerResolver {
        @Override
        public Caller resolve(HttpServletRequest request) {
            return request.getHeader("Plan") == null
                    ? null
                    : Caller.of("account", "a").withPlan(request.getHeader("Plan"));
        }
    }

    @Test
    @Recipe("callers.md#Keys")
    void keys() {
        start();

        assertThat(get("/widgets/1").status()).isEqualTo(400);
        assertThat(admitted(21, "GET /widgets/1?model=a", "X-Api-Key: k")).isEqualTo(20);
        assertThat(admitted(21, "GET /widgets/1?model=b", "X-Api-Key: k")).isEqualTo(20);
        assertThat(admitted(21, "GET /widgets/1?model=c", "X-Api-Key: k")).isEqualTo(20);

        assertThat(get("/widgets/1?model=d", "X-Api-Key: k").budget()).isEqualTo("429 60/0/60");
        assertThat(get("/widgets/1?model=d", "X-Api-Key: made-up").status()).isEqualTo(200);
        assertThat(used("widgets", "address", Caller.of("ip", "127.0.0.1"))).isEqualTo(61);
    }

    @Test
    @Recipe("callers.md#Client addresses")
    void clientAddresses() {
        app = code.start(App.Stack.MVC, text, "ratelimit.policies.p: { paths: /**, limits.l: 1/min }", Anything.class);

        assertThat(Stream.of("203.0.113.7", "1.2.3.4, 203.0.113.7, 10.1.1.1", "203.0.113.8", "::ffff:203.0.113.8")
                        .map(hops -> get("/a", "X-Forwarded-For: " + hops).status()))
                .containsExactly(200, 429, 200, 429);
    }

    @Test
    @Recipe("callers.md#Failed authentications")
    void failedAuthentications() {
        start();

        assertThat(app.http.statuses(30, "/api/a?status=401")).containsOnly(401);
        assertThat(get("/api/a?status=401").status()).isEqualTo(429);
        assertThat(get("/api/a", "Tenant: a").status()).isEqualTo(200);
    }

    @Test
    @Recipe({"callers.md#Client addresses", "callers.md#Exemptions"})
    void exemptions() {
        app = code.start(
                App.Stack.MVC,
                text,
                "ratelimit.policies.p: { paths: /**, limits.l: 0/min }",
                Anything.class,
                Surroundings.class);

        assertThat(Stream.of("X-Forwarded-For: 10.20.1.1", "Role: SCOPE_internal", "Role: MONITOR")
                        .map(header -> get("/a", "Tenant: a", header).budget()))
                .containsOnly("200 -/-/-");
        assertThat(get("/a", "X-Forwarded-For: 203.0.113.7, 10.20.1.1").status())
                .isEqualTo(429);
        assertThat(get("/actuator/health").status()).isNotEqualTo(429);
    }

    @Test
    @Recipe("methods.md#Methods and outgoing calls")
    void aServiceMethod() {
        start();
        Object[] messages = Stream.of("a", "b")
                .map(tenant -> BeanUtils.instantiateClass(code.type("Sms").getDeclaredConstructors()[0], tenant, "Hi"))
                .toArray();

        assertThat(outcomes(21, () -> call("SmsSender", "send", messages[0]))).isEqualTo("+".repeat(20) + "-");
        assertThat(outcomes(1, () -> call("SmsSender", "send", messages[1]))).isEqualTo("+");

        app.clock.advance(59_900);
        CompletableFuture<Object> waiting = CompletableFuture.supplyAsync(() -> call("SmsSender", "send", messages[0]));
        await().during(Duration.ofMillis(200)).until(() -> !waiting.isDone());
        app.clock.advance(100);
        assertThat(waiting).succeedsWithin(Duration.ofSeconds(30));
    }

    @Test
    @Recipe("methods.md#Interfaces and annotations of your own")
    void interfacesAndOwnAnnotations() {
        start();

        assertThat(outcomes(2, () -> call("Reports", "preview", "a"))).isEqualTo("+-");
        assertThat(outcomes(2, () -> call("Reports", "yearly", "a"))).isEqualTo("++");
        assertThat(outcomes(2, () -> call("Reports", "monthly", "a"))).isEqualTo("+-");
        assertThat(outcomes(1, () -> call("Reports", "monthly", "b"))).isEqualTo("+");
    }

    @Test
    @Recipe("methods.md#Outgoing calls")
    void outgoingCalls() {
        start();
        try (Vendor vendor = new Vendor()) {
            Runnable blocking = () -> app.bean(RestClient.class)
                    .get()
                    .uri(vendor.url())
                    .retrieve()
                    .toBodilessEntity();
            Runnable reactive = () -> app.bean(WebClient.class)
                    .get()
                    .uri(vendor.url())
                    .retrieve()
                    .toBodilessEntity()
                    .block();
            app.bean(RateLimiter.class)
                    .tryAcquire(app.bean(Policies.class).get("github"), Caller.EVERYONE, 4998)
                    .permit()
                    .close();

            assertThat(outcomes(1, blocking) + outcomes(2, reactive) + outcomes(1, blocking))
                    .isEqualTo("++--");
            assertThat(vendor.arrivals).hasSize(2);
        }
    }

    @Test
    @Recipe({"webflux.md#In a gateway", "webflux.md#Your own code"})
    void aStreamReportsItsTokens() {
        app = code.start(App.Stack.WEBFLUX, text, "");

        assertThat(get("/v1/chat?model=m").budget()).isEqualTo("200 10000/9000/60");
        await().untilAsserted(() ->
                assertThat(get("/v1/chat?model=m&max_tokens=99999").budget()).startsWith("429 10000/9998/"));
    }

    @Test
    @Recipe("webflux.md#In a gateway")
    void aGatewaysPolicies() {
        app = code.start(App.Stack.WEBFLUX, text, "", Backend.class);

        assertThat(Stream.of("a", "a", "b")
                        .map(model -> app.http
                                .send("POST", "/v1/chat", "{\"max_tokens\":500,\"model\":\"" + model + "\"}", JSON)
                                .header("RateLimit-Remaining")))
                .containsExactly("9500", "9458", "9500");
        assertThat(remaining("GET /a/1", "GET /a/2", "GET /b")).isEqualTo("99 98 99");
    }

    @Test
    @Recipe("examples.md#Spring AI")
    void springAi() {
        start(Model.class);

        assertThat(remaining("POST /chat/ask?maxTokens=500", "POST /chat/ask?status=500", "POST /chat/ask"))
                .isEqualTo("9500 8958 8958");
    }

    @Test
    @Recipe("from-bucket4j.md#From bucket4j-spring-boot-starter")
    void aBucketAsInBucket4j() {
        start();

        assertThat(admitted(102, "GET /api/a")).isEqualTo(100);
        app.clock.advance(1200);
        assertThat(admitted(4, "GET /api/a", "Tenant: a")).isEqualTo(2);
    }

    @Test
    @Recipe("testing.md#Testing")
    void theUsersOwnTestPasses() {
        ManualCode withApplication = ManualCode.compile(
                Manual.blocks(text, "java").get(0)
                        + "@org.springframework.boot.SpringBootConfiguration @Import(Comments.class) class Application {}");
        Class<?> type = withApplication.type("CommentsTest");
        Object test = BeanUtils.instantiateClass(type);
        List<Method> tests = Stream.of(type.getDeclaredMethods())
                .filter(method -> method.isAnnotationPresent(Test.class))
                .toList();
        withApplication.within(() -> {
            try {
                new TestContextManager(type).prepareTestInstance(test);
                return test;
            } catch (Exception e) {
                throw new AssertionError(e);
            }
        });

        // Twice, since the second run passes only if the first one's usage is forgotten.
        assertThat(Stream.concat(tests.stream(), tests.stream())).isNotEmpty().allSatisfy(method -> {
            ReflectionTestUtils.invokeMethod(test, "forgetUsage");
            ReflectionTestUtils.invokeMethod(test, method.getName());
        });
    }

    private static Path page(String recipe) {
        return DOCS.resolve(recipe.substring(0, recipe.indexOf('#')));
    }

    private void start(Class<?>... more) {
        app = code.start(
                App.Stack.MVC,
                text,
                "",
                Stream.concat(Stream.of(Anything.class, Surroundings.class), Stream.of(more))
                        .toArray(Class<?>[]::new));
    }

    private Http.Answer get(String path, String... headers) {
        return app.http.get(path, headers);
    }

    private Http.Answer send(String request, String... headers) {
        String[] words = request.split(" ", 2);
        return app.http.send(words[0], words[1], "", headers);
    }

    private long admitted(int count, String request, String... headers) {
        return Race.run(4, count, i -> send(request, headers)).stream()
                .filter(answer -> answer.status() == 200)
                .count();
    }

    private String remaining(String... requests) {
        return Stream.of(requests)
                .map(request -> requireNonNullElse(send(request).header("RateLimit-Remaining"), "-"))
                .collect(joining(" "));
    }

    private Object call(String bean, String method, Object... arguments) {
        return ReflectionTestUtils.invokeMethod(app.bean(code.type(bean)), method, arguments);
    }

    private void spend(String policy, Caller caller, long cost) {
        assertThat(app.bean(RateLimiter.class)
                        .tryAcquire(app.bean(Policies.class).get(policy), caller, cost)
                        .admitted())
                .isTrue();
    }

    private long used(String policy, String limit, Caller caller) {
        return app.bean(RateLimiter.class)
                .usage(app.bean(Policies.class).get(policy), caller)
                .usage(limit)
                .used()
                .orElseThrow();
    }
}
