package dev.ratelimit.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Allowance;
import dev.ratelimit.Caller;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.Http;
import dev.ratelimit.fixtures.LogCapture;
import dev.ratelimit.fixtures.RedisCluster;
import dev.ratelimit.fixtures.RedisProcess;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.net.URLEncoder;
import java.security.Principal;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The endpoint's operations for support and on-call. */
class EndpointTest {

    private static final String POLICIES = """
            management.endpoints.web.exposure.include: ratelimit
            management.endpoint.ratelimit.access: unrestricted
            ratelimit.trusted-proxies: 127.0.0.1
            ratelimit.policies:
              api:
                paths: /api/**
                plans: [free, pro]
                limits:
                  minute: { rate: 2/min, plans.pro: 3/min }
                  monthly: 100/month
              chat:
                paths: /chat/**
                limits.model: { rate: 1/min, key: [caller, "query:model"] }
              keys:
                paths: /keys/**
                limits.key: { rate: 1/min, key: "header:X-Api-Key" }
              console: { paths: /one/**, limits.hour: 5/h }
              overrides: { paths: /two/**, limits.hour: 5/h }
            """;

    private static final String ACME = "Account: acme";
    private static final String SECRET = "sk-live-0123456789abcdef";

    /** Accounts by a header, and an operator who is signed in by a filter of the application's. */
    @Configuration(proxyBeanMethods = false)
    static class Accounts {

        @Bean
        CallerResolver accounts() {
            return request -> account(request.getHeader("Account"));
        }

        @Bean
        ReactiveCallerResolver reactiveAccounts() {
            return exchange -> Mono.justOrEmpty(account(CallersTest.header(exchange, "Account")));
        }

        @Bean
        @App.Mvc
        Filter operator() {
            return (request, response, chain) -> chain.doFilter(
                    new HttpServletRequestWrapper((HttpServletRequest) request) {
                        @Override
                        public Principal getUserPrincipal() {
                            return () -> "ann";
                        }
                    },
                    response);
        }

        @Bean
        @App.WebFlux
        WebFilter reactiveOperator() {
            return (exchange, chain) -> chain.filter(
                    exchange.mutate().principal(Mono.just(() -> "ann")).build());
        }

        private static Caller account(String id) {
            if (id == null) {
                return null;
            }
            Caller caller = Caller.of("account", id);
            return id.equals("globex")
                    ? caller.withPlan("pro").withAllowance("api", "monthly", Allowance.of("900/month"))
                    : caller;
        }
    }

    @OnBothStacksAndStores
    void aCallerIsRaisedToppedUpBannedListedAndRestored(App.Stack stack, App.On store) {
        try (App app = stack.start(store, POLICIES, Anything.class, Accounts.class);
                LogCapture log = new LogCapture()) {
            String acme = "/api/account/acme";
            JsonNode raised =
                    post(app, acme, "{'limit':'minute','rate':'5000/min','duration':'7d','note':'launch week'}");
            assertThat(texts(raised, "/type", "/caller/id", "/allowance", "/note", "/by", "/until"))
                    .containsExactly(
                            "numbers",
                            "acme",
                            "5000 per minute",
                            "launch week",
                            "ann",
                            app.clock.instant().plus(Duration.ofDays(7)).toString());
            post(app, acme, "{'limit':'monthly','extra':10000}");
            assertThat(app.http.statuses(4, "/api/a", ACME)).containsOnly(200);
            post(app, acme, "{'ban':true,'duration':'1h'}");
            assertThat(app.http.get("/api/a", ACME).header("Retry-After")).isEqualTo("3600");

            JsonNode usage = get(app, acme);
            assertThat(texts(
                            usage,
                            "/limits/minute/size",
                            "/limits/minute/used",
                            "/limits/monthly/size",
                            "/limits/monthly/extra"))
                    .containsExactly("5000", "4", "10100", "10000");
            assertThat(usage.get("overrides").findValuesAsString("type"))
                    .containsExactlyInAnyOrder("numbers", "extra", "ban");
            JsonNode first = get(app, "/overrides?size=2");
            assertThat(first.get("overrides")).hasSize(2);
            assertThat(get(app, "/overrides?after=" + first.get("next").asString())
                            .get("overrides"))
                    .hasSize(1);
            assertThat(get(app, "/overrides?policy=API&type=ban").get("total").asInt())
                    .isEqualTo(1);
            assertThat(get(app, "/overrides?policy=chat").get("total").asInt()).isZero();

            assertThat(post(app, acme, "{'ban':false}").findValuesAsString("type"))
                    .containsExactly("ban");
            assertThat(delete(app, acme + "?remove=extra&limit=minute").get("removed"))
                    .isEmpty();
            assertThat(delete(app, acme + "?remove=extra").findValuesAsString("type"))
                    .containsExactly("extra");
            String undo = "/overrides?id=" + raised.get("id").asString();
            delete(app, undo);
            assertThat(send(app, "DELETE", undo, "").status()).isEqualTo(404);
            assertThat(app.http.get("/api/a", ACME).budget()).startsWith("429 2/0/");

            assertThat(send(app, "DELETE", acme + "?plan=pro", "").status()).isEqualTo(204);
            assertThat(log.lines())
                    .anyMatch(line -> line.contains("\"ann\" reset the usage on api for account#"))
                    .noneMatch(line -> line.contains("acme"));

            combinedKeysAndAwkwardIds(app);
            lookUpAndActivity(app);
        }
    }

    private static void combinedKeysAndAwkwardIds(App app) {
        String id = "a//../b;%2F+c\\";
        String query = "/chat/account+param?id=" + URLEncoder.encode(id, UTF_8) + "&id=Small";
        post(app, query, "{'rate':'2/min'}");
        assertThat(app.http.statuses(3, "/chat/a?model=small", "Account: " + id))
                .containsExactly(200, 200, 429);
        assertThat(app.http.statuses(2, "/chat/a?model=large", "Account: " + id))
                .containsExactly(200, 429);
        assertThat(delete(app, query + "&remove=all").get("removed")).hasSize(1);

        post(app, "/chat/account/acme", "{'ban':true}");
        assertThat(app.http.get("/chat/a?model=small", ACME).status()).isEqualTo(429);
        assertThat(get(app, "/chat/account+param/acme/small")
                        .at("/overrides/0/type")
                        .asString())
                .isEqualTo("ban");

        post(app, "/keys/ip/2001:db8::1", "{'ban':true}");
        assertThat(app.http
                        .get("/keys/a", "X-Api-Key: k", "X-Forwarded-For: 2001:db8::2")
                        .status())
                .isEqualTo(429);
        delete(app, "/keys/ip/2001:db8::/64?remove=ban");

        for (String policy : List.of("console", "overrides")) {
            post(app, "/" + policy + "/account/acme", "{'rate':'9/h'}");
            assertThat(get(app, "/" + policy + "/account/acme")
                            .at("/limits/hour/size")
                            .asInt())
                    .isEqualTo(9);
            assertThat(send(app, "DELETE", "/" + policy + "/account/acme", "").status())
                    .isEqualTo(204);
        }
    }

    private static void lookUpAndActivity(App app) {
        app.clock.advance(Duration.ofHours(1).toMillis());
        app.http.statuses(5, "/api/a", "Account: globex");
        app.http.statuses(2, "/keys/a", "X-Api-Key: " + SECRET);
        await().atMost(Duration.ofSeconds(30)).untilAsserted(() -> {
            app.clock.advance(100);
            assertThat(texts(
                            get(app, "/activity?policy=api"),
                            "/policies/api/admitted",
                            "/policies/api/refused",
                            "/policies/api/busiest/callers/0/caller/id",
                            "/policies/api/mostRefused/callers/0/count",
                            "/policies/keys/refused"))
                    .containsExactly("3", "2", "globex", "2", "1");
        });
        assertThat(texts(
                        get(app, "/api/account/globex"),
                        "/plan",
                        "/limits/minute/size",
                        "/limits/monthly/size",
                        "/warning"))
                .containsExactly("pro", "3", "900", "");
        assertThat(get(app, "/api/account/Globex").get("warning").asString()).contains("Check the spelling");
        assertThat(post(app, "/api/acount/globex", "{'ban':true}")
                        .get("warning")
                        .asString())
                .contains("no 'acount'", "account");

        JsonNode masked = get(app, "/activity").at("/policies/keys/busiest/callers/0/caller");
        String byDigest = "/keys/header?digest=" + masked.get("digest").asString();
        assertThat(masked.get("masked").asBoolean()).isTrue();
        assertThat(post(app, byDigest, "{'rate':'7/min'}").toString()
                        + get(app, byDigest)
                        + get(app, "/overrides")
                        + masked)
                .doesNotContain(SECRET);
        assertThat(app.http.get("/keys/a", "X-Api-Key: " + SECRET).budget()).startsWith("200 7/5/");
    }

    @OnBothStacks
    void aMistakeIsNamedAndChangesNothing(App.Stack stack) {
        try (App app = stack.start(POLICIES + "spring.mvc.hiddenmethod.filter.enabled: true", Anything.class)) {
            String bob = "/api/ip/127.0.0.1";
            app.http.get("/api/a");
            """
            POST   | BOB                     | {'limit':'minuet','rate':'5/min'}            | 400 | minuet
            POST   | BOB                     | {'limit':'minute','rate':'5/fortnight'}      | 400 | fortnight
            POST   | BOB                     | {'ban':true,'duration':'soon'}               | 400 | 'duration' cannot be 'soon'
            POST   | BOB                     | {'ban':true,'duration':''}                   | 400 | duration
            POST   | BOB                     | {'ban':true,'duraton':'1h'}                  | 400 | 'duraton' is not known
            POST   | BOB                     | {'ban':false,'rate':'1/min'}                 | 400 | 'rate' is not known
            POST   | BOB                     | {'ban':'maybe'}                              | 400 | 'ban' must be
            POST   | BOB                     | {'limit':'monthly','extra':1.5}              | 400 | extra
            POST   | BOB                     | {}                                           | 400 | Say what to change
            POST   | BOB                     | {'ban':true,'id':'192.0.2.1'}                | 400 | Name the caller once
            POST   | /api/ip/10.0.0.0/8      | {'ban':true}                                 | 400 | A range
            POST   | /api/account/acme       | {'ban':true}                                 | 400 | 'account'
            POST   | /nope/user/bob          | {'ban':true}                                 | 404 | no such policy
            GET    | /api/account/acme       |                                              | 400 | 'account'. Its kinds are [ip, user]
            GET    | /keys/user/bob          |                                              | 400 | header:X-Api-Key
            GET    | /api/user?digest=12     |                                              | 400 | digest
            GET    | /api/user?id=a&id=b     |                                              | 400 | one id for each kind
            GET    | /api/user               |                                              | 404 | <policy>/<kind>/<id>
            GET    | /api                    |                                              | 404 | <policy>/<kind>/<id>
            GET    | /overrides?size=1001    |                                              | 400 | 'size'
            GET    | /overrides?type=bans    |                                              | 400 | 'type'
            GET    | /overrides?after=x      |                                              | 400 | 'after'
            GET    | /activity?policy=nope   |                                              | 404 | no such policy
            DELETE | BOB?remov=ban           |                                              | 400 | 'remov' is not known
            DELETE | BOB?remove=             |                                              | 400 | 'remove' must be
            DELETE | BOB?limit=minute        |                                              | 400 | 'limit' is not known
            DELETE | BOB?remove=all&limit=x  |                                              | 400 | minute, monthly
            DELETE | /overrides              |                                              | 400 | 'id' is missing
            POST   | /published              | {'polices':'{}'}                             | 400 | 'polices' is not known
            POST   | /published              | {'policies':'api: {limits.minute: 5/moon}'}  | 400 | moon
            """.replace("BOB", bob).lines().map(row -> row.split(" *\\| *", -1)).forEach(row -> {
                Http.Answer answer = send(app, row[0], row[1], row[2]);
                assertThat(answer.status() + " " + answer.body())
                        .as(String.join(" ", row))
                        .startsWith(row[3])
                        .contains(row[4]);
            });

            for (String from : List.of(
                    "Sec-Fetch-Site: cross-site",
                    "Sec-Fetch-Site: same-site",
                    "Origin: http://127.0.0.1:1",
                    "Origin: null")) {
                String[] forged = {from, "X-Forwarded-Host: 127.0.0.1:1", "X-Ratelimit-Console: guess"};
                assertThat(List.of(
                                send(app, "POST", bob, "{'ban':true}", forged),
                                send(app, "DELETE", bob, "", forged),
                                send(app, "POST", "/published", "{'policies':'{}'}", forged),
                                send(app, "GET", "/session", "", forged)))
                        .extracting(Http.Answer::status)
                        .containsOnly(403);
                assertThat(app.http
                                .form("/actuator/ratelimit" + bob, "_method=DELETE", from)
                                .status())
                        .isIn(403, 415);
            }

            assertThat(get(app, "/overrides").get("total").asInt()).isZero();
            assertThat(get(app, bob).at("/limits/monthly/used").asInt()).isEqualTo(1);
            assertThat(get(app, "/published").has("latest")).isFalse();
            assertThat(send(app, "POST", bob, "{'ban':true}", "Origin: http://127.0.0.1:" + app.http.port())
                            .body())
                    .contains("\"by\":\"anonymous\"");

            app.bean(RateLimiter.class).tryAcquire(app.bean(Policies.class).get("api"), Caller.of("job", "nightly"));
            assertThat(get(app, "/api/job/nightly").at("/limits/monthly/used").asInt())
                    .as("a kind that code spends for")
                    .isEqualTo(1);

            Http.Answer page = app.http.get("/actuator/ratelimit/console", "Accept: text/html");
            assertThat(page.header("Content-Security-Policy"))
                    .contains("default-src 'none'", "frame-ancestors 'none'")
                    .doesNotContain("unsafe");
            assertThat(page.body()).startsWith("<!doctype html>").doesNotContain("http://", "https://");
            assertThat(app.http
                            .get("/actuator/ratelimit" + bob, "Accept: text/html,*/*;q=0.8")
                            .header("Content-Type"))
                    .isEqualTo("application/json");
        }
    }

    @Test
    void twoInstancesOnAClusterShareChangesAndPolicies() {
        try (RedisCluster cluster = new RedisCluster();
                App one = onRedis(App.Stack.MVC, "spring.data.redis.cluster.nodes: " + cluster.addresses());
                App other = onRedis(App.Stack.WEBFLUX, "spring.data.redis.cluster.nodes: " + cluster.addresses())) {
            one.http.get("/api/a", ACME);
            String digest = post(one, "/api/account/acme", "{'ban':true}")
                    .at("/caller/digest")
                    .asString();
            soon(() -> assertThat(get(other, "/overrides").at("/overrides/0/caller"))
                    .hasToString("{\"kind\":\"account\",\"digest\":\"" + digest + "\"}"));

            String nameless = "/api/account?digest=" + digest;
            assertThat(texts(get(other, nameless), "/caller/id", "/limits/monthly/used", "/overrides/0/type"))
                    .containsExactly("", "1", "ban");
            delete(other, nameless + "&remove=ban");
            post(other, nameless, "{'limit':'minute','rate':'50/min'}");
            soon(() -> assertThat(one.http.get("/api/a", ACME).budget()).startsWith("200 50/"));

            assertThat(post(one, "/published", "{'policies':'api: {paths: /api/**, limits.hour: 77/h}'}")
                            .get("by")
                            .asString())
                    .isEqualTo("ann");
            soon(() -> assertThat(get(one, "/published").get("instances").findValuesAsString("source"))
                    .containsExactly("published", "published"));
            assertThat(other.http.get("/api/a", ACME).budget()).startsWith("200 77/");
            assertThat(get(other, "/overrides").at("/overrides/0/problem").asString())
                    .contains("minute");

            assertThat(delete(other, "/published").get("deployed").asBoolean()).isTrue();
            soon(() -> assertThat(get(other, "/published").get("instances").findValuesAsString("source"))
                    .containsExactly("deployed", "deployed"));
            assertThat(one.http.get("/api/a", ACME).budget()).startsWith("200 50/");
        }
    }

    @OnBothStacks
    void aChangeThatRedisDidNotStoreIsA503(App.Stack stack) {
        try (RedisProcess redis = RedisProcess.start();
                App app = onRedis(stack, "ratelimit.redis.url: " + redis.url())) {
            String id = post(app, "/api/account/acme", "{'ban':true}").get("id").asString();
            redis.kill();

            assertThat(List.of(
                            send(app, "POST", "/api/account/globex", "{'ban':true}"),
                            send(app, "DELETE", "/api/account/acme?remove=ban", ""),
                            send(app, "DELETE", "/overrides?id=" + id, ""),
                            send(app, "DELETE", "/api/account/acme", ""),
                            send(app, "POST", "/published", "{'policies':'{}'}"),
                            send(app, "DELETE", "/published", "")))
                    .extracting(Http.Answer::status)
                    .containsOnly(503);
            assertThat(get(app, "/overrides").findValuesAsString("id")).containsExactly(id, "acme");
            assertThat(get(app, "/api/account/acme").at("/limits/minute/known").asBoolean())
                    .isFalse();
            assertThat(get(app, "/published").get("complete").asBoolean()).isFalse();
            soon(() -> assertThat(get(app, "/activity").get("complete").asBoolean())
                    .isFalse());
        }
    }

    @OnBothStacks
    void aPolicyForEverythingCannotLockTheOperatorOut(App.Stack stack) {
        String everything = "ratelimit.policies.all: { paths: /**, limits.l: { rate: 0/min, key: ip } }";
        try (App app = stack.start(POLICIES + everything, Anything.class, Accounts.class)) {
            post(app, "/all/ip/127.0.0.1", "{'ban':true}");
            post(
                    app,
                    "/published",
                    "{'policies':'all: { paths: [/**, /actuator/ratelimit/activity], limits.l: 0/min }'}");

            assertThat(Stream.of(
                                    "/x",
                                    "/actuator/ratelimited",
                                    "/actuator/ratelimit/../../x",
                                    "/actuator/ratelimit/activity")
                            .map(path -> app.http.get(path).status()))
                    .containsOnly(429);
            assertThat(app.http.get("/actuator/ratelimit/console").budget()).isEqualTo("200 -/-/-");
            delete(app, "/published");
            assertThat(delete(app, "/all/ip/127.0.0.1?remove=ban").get("removed"))
                    .hasSize(1);
        }
    }

    @OnBothStacks
    void aPolicyAheadOfAuthenticationStillGuardsTheEndpoint(App.Stack stack) {
        String guard = "ratelimit.policies.guard: { paths: /**, stage: before-authentication, limits.l: 1/min }";
        try (App app = stack.start(POLICIES + guard, Anything.class, Accounts.class)) {
            assertThat(app.http.statuses(2, "/actuator/ratelimit")).containsExactly(200, 429);
        }
    }

    private static App onRedis(App.Stack stack, String connection) {
        String store =
                "ratelimit.store: redis\nratelimit.redis.timeout: 5s\nratelimit.redis.save-folder: target/saved-usage/"
                        + UUID.randomUUID() + "\n";
        return stack.start(App.On.AS_CONFIGURED, POLICIES + store + connection, Anything.class, Accounts.class);
    }

    private static void soon(Runnable check) {
        await().atMost(Duration.ofSeconds(30)).untilAsserted(check::run);
    }

    private static List<String> texts(JsonNode json, String... pointers) {
        return Stream.of(pointers).map(pointer -> json.at(pointer).asString("")).toList();
    }

    private static JsonNode get(App app, String path) {
        return ok(send(app, "GET", path, ""));
    }

    private static JsonNode post(App app, String path, String json) {
        return ok(send(app, "POST", path, json));
    }

    private static JsonNode delete(App app, String path) {
        return ok(send(app, "DELETE", path, ""));
    }

    private static JsonNode ok(Http.Answer answer) {
        assertThat(answer.status()).as(answer.body()).isEqualTo(200);
        return JsonMapper.shared().readTree(answer.body());
    }

    /** The JSON has single quotes. */
    private static Http.Answer send(App app, String method, String path, String json, String... headers) {
        return app.http.send(
                method,
                "/actuator/ratelimit" + path,
                json.replace('\'', '"'),
                Stream.concat(Stream.of("Content-Type: application/json"), Stream.of(headers))
                        .toArray(String[]::new));
    }
}
