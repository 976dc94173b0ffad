package dev.ratelimit.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Allowance;
import dev.ratelimit.Caller;
import dev.ratelimit.OverrideChange;
import dev.ratelimit.OverrideEntry;
import dev.ratelimit.OverrideEvent;
import dev.ratelimit.Overrides;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.Http;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.spring.internal.config.OverrideRequest;
import dev.ratelimit.spring.internal.config.PolicyRegistry;
import dev.ratelimit.spring.internal.policy.PolicyRule;
import dev.ratelimit.spring.test.AutoConfigureRateLimits;
import dev.ratelimit.spring.test.RateLimitTester;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.event.EventListener;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.provisioning.InMemoryUserDetailsManager;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Mono;

class OverridesAndBansTest {

    private static final String PROXIED = "ratelimit.trusted-proxies: 127.0.0.1\n";
    private static final String HERE = "X-Forwarded-For: 203.0.113.1";
    private static final String THERE = "X-Forwarded-For: 203.0.113.2";
    private static final Caller ADDRESS = Caller.of("ip", "203.0.113.1");
    private static final String NUMBERS = """
            ratelimit.store: memory
            ratelimit.policies.api.limits:
              minute: 2/min
              bucket: { rate: 1/s, burst: 5 }
              monthly: 100/month
              streams: { concurrent: 1 }
            """;

    static class Events {
        final List<OverrideEvent> changes = new CopyOnWriteArrayList<>();

        @EventListener
        void changed(OverrideEvent event) {
            changes.add(event);
        }
    }

    static class Sms {
        @RateLimited(value = "sms", key = "#to")
        public void send(String to) {}

        @RateLimited(value = "sms", key = "#to")
        public CompletableFuture<String> sendLater(String to) {
            return CompletableFuture.completedFuture("sent");
        }

        @RateLimited(value = "sms", key = "#to")
        public Mono<String> sendReactively(String to) {
            return Mono.just("sent");
        }
    }

    @RestController
    record SmsController(Sms sms) {
        @GetMapping("/sms")
        Mono<String> send(@RequestParam String to) {
            return sms.sendReactively(to);
        }
    }

    @OnBothStacksAndStores
    void headersShowAnOverrideAndABanSaysHowLongItLasts(App.Stack stack, App.On store) {
        try (App app = stack.start(store, PROXIED + """
                ratelimit.policies:
                  api:
                    paths: /**
                    free-paths: /usage
                    response.message: "Only {limit} a minute"
                    limits.minute: { rate: 2/min, key: "header:X-Key", methods: read }
                  other: { paths: /**, limits.day: 100/day }
                """, Anything.class, Events.class)) {
            Caller key = Caller.of("header", "k1");
            assertThat(app.http.statuses(3, "/x", "X-Key: k1")).containsExactly(200, 200, 429);
            set(app.context, "api", key, "rate=5 per Minute");
            assertThat(app.http.get("/x", "X-Key: k1").budget()).isEqualTo("200 5/2/60");

            set(app.context, "api", key, "ban=true;duration=1h;note=a secret reason");
            app.clock.advance(600_000);
            Http.Answer refusal = app.http.get("/x", "X-Key: k1");
            assertThat(refusal.budget()).isEqualTo("429 5/0/3000");
            assertThat(refusal.header("Retry-After")).isEqualTo("3000");
            assertThat(ResponsesTest.json(refusal))
                    .containsEntry("detail", "You are blocked until 2027-01-15T11:00:08Z. Retry after 3000 seconds.");
            assertThat(app.http.form("/x", "", "X-Key: k1").status()).isEqualTo(429);
            assertThat(app.http.get("/usage", "X-Key: k1").status()).isEqualTo(200);
            assertThat(app.http.form("/x", "", "X-Key: k2").budget()).startsWith("200 100/95/");

            set(app.context, "api", ADDRESS, "ban=true");
            Http.Answer forGood = app.http.get("/x", "X-Key: k3", HERE);
            assertThat(forGood.header("Retry-After")).isNull();
            assertThat(ResponsesTest.json(forGood)).containsEntry("detail", "You are blocked until further notice.");
            assertThat(app.http.get("/x", "X-Key: k3", THERE).status()).isEqualTo(200);
            assertThat(app.bean(Events.class).changes)
                    .extracting(OverrideEvent::by)
                    .containsExactly("ann", "ann", "ann");
        }
    }

    @OnBothStacksAndStores
    void reachingAfterStartsABanThatItsRefusalsDoNotLengthen(App.Stack stack, App.On store) {
        try (App app = stack.start(store, PROXIED + """
                ratelimit.policies.api:
                  paths: /**
                  exempt.addresses: 203.0.113.9
                  limits.minute: 3/min
                  ban: { statuses: [404, 429], after: 3/day, duration: 1 Hour, key: ip }
                """, Anything.class, Events.class)) {
            assertThat(app.http.statuses(2, "/x?status=404", HERE)).containsOnly(404);
            assertThat(app.http.get("/x?status=400", HERE).status()).isEqualTo(400);
            assertThat(app.http.get("/x", HERE).header("Retry-After")).isEqualTo("60");

            assertThat(app.http.get("/x", HERE).header("Retry-After")).isEqualTo("3600");
            assertThat(app.http.get("/x", THERE).status()).isEqualTo(200);
            app.clock.advance(3_599_000);
            assertThat(app.http.statuses(5, "/x", HERE)).containsOnly(429);
            app.clock.advance(1_000);
            assertThat(app.http.get("/x?status=404", HERE).budget()).isEqualTo("404 3/2/60");
            assertThat(app.http.get("/x", HERE).status()).isEqualTo(200);

            String exempt = "X-Forwarded-For: 203.0.113.9";
            assertThat(app.http.statuses(6, "/x?status=404", exempt)).containsOnly(404);
            await().until(() -> !app.bean(Events.class).changes.isEmpty());
            assertThat(app.bean(Events.class).changes).singleElement().satisfies(event -> {
                assertThat(event.by()).isEqualTo("rule");
                assertThat(event.caller()).isEqualTo(ADDRESS);
            });
            set(app.context, "api", Caller.of("ip", "203.0.113.9"), "ban=true");
            assertThat(app.http.get("/x", exempt).status()).isEqualTo(429);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ip                 | ip=2001:DB8:0:0:0:0:0:1
            ip                 | ip=[2001:db8::9]:443
            ip                 | ip=2001:DB8:0::/64
            param:user         | param=Ann
            [ip, "param:user"] | ip=2001:db8::1,param=ÁNN
            """)
    void codeMayNameACallerInAnySpellingThatARequestCould(String key, String parts) {
        try (App app = App.start(
                PROXIED + "ratelimit.policies.api: { paths: /**, limits.l: { rate: 9/min, key: " + key + " } }",
                Anything.class)) {
            Policy api = app.bean(Policies.class).get("api");
            Overrides overrides = app.bean(Overrides.class);
            Caller named = Caller.combining(Stream.of(parts.split(","))
                    .map(part -> Caller.of(part.split("=", 2)[0], part.split("=", 2)[1]))
                    .toList());
            String from = "X-Forwarded-For: 2001:db8::2";

            overrides.set(OverrideChange.numbers(api, named, "l", Allowance.of("50/min")), "ann");
            assertThat(app.http.get("/x?user=ann", from).budget()).isEqualTo("200 50/49/60");

            overrides.set(OverrideChange.ban(api, named), "ann");
            assertThat(app.http.get("/x?user=ann", from).status()).isEqualTo(429);
            assertThat(app.bean(RateLimiter.class).tryAcquire(api, named).admitted())
                    .isFalse();
            assertThat(app.http
                            .get("/x?user=bob", "X-Forwarded-For: 2001:db8:0:1::2")
                            .budget())
                    .isEqualTo("200 9/8/60");

            assertThat(overrides.removeAll("api", named, OverrideEntry::isBan, "ann"))
                    .hasSize(1);
            assertThat(app.http.get("/x?user=ann", from).budget()).isEqualTo("200 50/48/60");
        }
    }

    @OnBothStacks
    void authenticationsDenialsAreOffences(App.Stack stack) {
        try (App app = stack.start(PROXIED + """
                ratelimit.policies:
                  address: { paths: /address, limits.l: 99/min, ban: { statuses: 401, after: 2/min, duration: 1h, key: ip } }
                  caller: { paths: /caller, limits.l: 99/min, ban: { statuses: 4xx, after: 2/min, duration: 1h } }
                  staff:
                    paths: /staff
                    limits.l: 99/min
                    exempt.authorities: STAFF
                    ban: { statuses: 401, after: 2/min, duration: 1h, key: ip }
                """, App.Secured.class, WithStaff.class, Anything.class)) {
            for (String path : List.of("/address", "/caller", "/staff")) {
                assertThat(app.http.statuses(4, path, HERE, basic("ann:guess"))).containsExactly(401, 401, 429, 429);
                assertThat(app.http.get(path, THERE, basic("ann:right")).status())
                        .isEqualTo(200);
            }

            assertThat(app.http.get("/address", HERE, basic("ann:right")).status())
                    .isEqualTo(429);
            // The guesses at her password were the address's offences, and the rule bans callers.
            assertThat(app.http.get("/caller", HERE, basic("ann:right")).status())
                    .isEqualTo(200);
            assertThat(app.http.statuses(3, "/caller?status=404", THERE, basic("ann:right")))
                    .containsExactly(404, 404, 429);
            assertThat(app.http.get("/caller", THERE, basic("sue:right")).status())
                    .isEqualTo(200);
            assertThat(app.http.get("/staff", HERE, basic("ann:right")).status())
                    .isEqualTo(429);
            assertThat(app.http.get("/staff", HERE, basic("sue:right")).status())
                    .isEqualTo(200);
            assertThat(app.http.statuses(4, "/staff?status=401", THERE, basic("sue:right")))
                    .containsOnly(401);
            assertThat(app.http.get("/staff", THERE, basic("ann:right")).status())
                    .isEqualTo(200);
        }
    }

    @RestController
    record Lingering(Overrides overrides) {
        static final List<Boolean> BANNED_WHEN_SENT = new CopyOnWriteArrayList<>();

        @GetMapping("/missing")
        void missing(HttpServletResponse response) throws IOException {
            response.setStatus(404);
            response.flushBuffer();
            BANNED_WHEN_SENT.add(overrides.hasBans("api"));
        }
    }

    @Test
    void aBanIsInForceBeforeTheResponseThatStartsItLeaves() {
        try (App app = App.start(
                App.On.REDIS,
                "ratelimit.policies.api: { paths: /**, limits.l: 9/min, ban: { statuses: 404, after: 2/min, duration: 1h } }",
                Lingering.class)) {
            assertThat(app.http.statuses(3, "/missing")).containsExactly(404, 404, 429);
            assertThat(Lingering.BANNED_WHEN_SENT).containsExactly(false, true);
        }
    }

    static class WithStaff extends SecurityTest.Passwords {
        @Bean
        @Override
        UserDetailsService users() {
            return new InMemoryUserDetailsManager(
                    User.withUsername("ann").password("{noop}right").build(),
                    User.withUsername("sue")
                            .password("{noop}right")
                            .authorities("STAFF")
                            .build());
        }
    }

    @OnBothStacks
    void aShadowPolicyReportsTheBanThatItsRefusalsWouldStart(App.Stack stack) {
        try (App app = stack.start("""
                ratelimit.policies.api: { paths: /**, shadow: true, limits.l: 1/min, ban: { after: 3/min, duration: 1h } }
                """, Anything.class, Events.class)) {
            assertThat(app.http.statuses(5, "/x")).containsOnly(200);

            List<OverrideEvent> changes = app.bean(Events.class).changes;
            await().until(() -> !changes.isEmpty());
            assertThat(changes).extracting(OverrideEvent::action).containsExactly(OverrideEvent.Action.SHADOW_BAN);
            set(app.context, "api", Caller.of("ip", "127.0.0.1"), "ban=true");
            assertThat(app.http.get("/x").budget()).isEqualTo("200 -/-/-");
        }
    }

    @OnBothStacks
    void aRuleOnAMethodBansWhoeverCallsAndNotWhomTheArgumentNames(App.Stack stack) {
        try (App app = stack.start(PROXIED + """
                ratelimit.policies.sms: { limits.l: 1/min, ban: { after: 2/min, duration: 1h } }
                """, Sms.class, SmsController.class)) {
            assertThat(app.http.statuses(3, "/sms?to=victim", HERE)).containsExactly(200, 429, 429);

            assertThat(app.http.get("/sms?to=another", HERE).header("Retry-After"))
                    .isEqualTo("3600");
            app.clock.advance(60_000);
            assertThat(app.http.get("/sms?to=victim", THERE).status()).isEqualTo(200);
        }
    }

    @Test
    void methodsObeyAnotherInstancesChanges() {
        String yaml = "ratelimit.policies.sms.limits.l: 1/h\n" + Worker.sharing(RedisProcess.shared());
        try (Worker support = Worker.start(App.On.AS_CONFIGURED, yaml)) {
            set(support.context, "sms", Caller.of("key", "raised"), "rate=3/h");
            set(support.context, "sms", Caller.of("key", "banned"), "ban=true;duration=7d");

            try (Worker later = Worker.start(App.On.AS_CONFIGURED, yaml, Sms.class)) {
                Sms sms = later.bean(Sms.class);
                assertThat(Worker.outcomes(4, () -> sms.send("raised"))).isEqualTo("+++-");
                assertThatThrownBy(() -> sms.send("banned")).hasMessageContaining("blocked until");
                assertThatThrownBy(() -> sms.sendLater("banned").join()).hasMessageContaining("blocked until");
                assertThatThrownBy(() -> sms.sendReactively("banned").block()).hasMessageContaining("blocked until");
            }
        }
    }

    @ParameterizedTest
    @EnumSource
    void outgoingCallsObeyThemToo(OutgoingCallsTest.Client client) {
        try (Vendor vendor = new Vendor();
                Worker worker = Worker.start("ratelimit.policies.api: { max-wait: 0s, limits.l: 1/h }")) {
            OutgoingCallsTest.Calls calls = client.of(worker, "api", vendor.url());

            set(worker.context, "api", Caller.EVERYONE, "rate=2/h");
            assertThat(Worker.outcomes(3, () -> calls.ask("status=200"))).isEqualTo("++-");
            set(worker.context, "api", Caller.EVERYONE, "rate=unlimited");
            set(worker.context, "api", Caller.EVERYONE, "ban=true");
            assertThatThrownBy(() -> calls.ask("status=200")).hasMessageContaining("blocked");
            assertThat(vendor.arrivals).hasSize(2);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            limit= Minute ;rate=5,000 per min;duration=7d | 5000 per minute        | P7D
            limit=minute;rate=Unlimited;duration=2 Weeks  | unlimited              | P14D
            limit=bucket;rate=10/s;burst=1k;duration=90min| 10 per second, burst 1000 | PT90M
            limit=bucket;burst=50;duration=PT2H           | burst 50               | PT2H
            concurrent=8;duration=1 day                   | 8 at once              | P1D
            limit=streams;concurrent=unlimited            | unlimited              |
            limit=monthly;rate=1k/month;overage=allow     | 1000 per month, then overage |
            extra=10k                                     | 10000 extra            | PT397H59M52.75S
            """)
    void aRequestIsReadAsPeopleTypeIt(String fields, String meaning, Duration duration) {
        try (Worker worker = Worker.start(NUMBERS)) {
            OverrideEntry entry = set(worker.context, "api", ADDRESS, fields);

            assertThat(entry.toString()).contains(": " + meaning + " for ip#");
            assertThat(entry.until()
                            .map(end -> Duration.between(entry.since(), end))
                            .orElse(null))
                    .isEqualTo(duration);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            limit=minuet;rate=5/min           | no limit 'minuet'
            limit=minute;rate=lots            | 'lots' is not a usable rate
            limit=minute;rate=5/h             | counts per minute
            limit=minute;burst=5              | only a bucket has a burst
            limit=bucket;rate=5/s;burst=-1    | 'burst' cannot be '-1'
            limit=streams;rate=5/s            | number of concurrent requests
            limit=minute;extra=5              | only a quota takes 'extra'
            extra=1.5                         | 'extra' cannot be '1.5'
            extra=5;duration=1h               | Remove the duration
            extra=5;rate=5/month              | one after the other
            rate=5/min                        | Say which 'limit'
            limit=minute                      | Say what to change
            ban=true;limit=minute             | A ban covers the whole policy
            ban=perhaps                       | 'ban' cannot be 'perhaps'
            ban=true;duration=soon            | 'duration' cannot be 'soon'
            ban=true;duration=3600            | 'duration' cannot be '3600'
            ban=true;duration=1M              | 'duration' cannot be '1M'
            ban=true;duration=                | 'duration' cannot be ''
            ban=true;duration=-1h             | from 1s to ten years
            ban=true;duration=9999999999999999h | 'duration' cannot be
            """)
    void aWrongRequestIsNamed(String fields, String message) {
        try (Worker worker = Worker.start(NUMBERS)) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> set(worker.context, "api", ADDRESS, fields))
                    .withMessageContaining(message);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            after: 5/min, duration: 1h, key: "param:username"       | ban.key      | could get somebody else banned
            after: 5/min, duration: 1h, key: "header:X-User"        | ban.key      | could get somebody else banned
            after: 5/min, duration: 1h, key: ["path:id", route]     | ban.key      | could get somebody else banned
            after: 5/min, duration: 1h, key: global                 | ban.key      | could get somebody else banned
            after: 5/min, duration: 1h, key: "bean:nobody"          | ban.key      | no KeyResolver bean
            after: 5/min, duration: 1h, statuses: [teapot]          | ban.statuses | 'teapot' is not a status
            duration: 1h                                            | ban.after    | needs this
            after: 0/min, duration: 1h                              | ban          | at least 1
            after: 5/min                                            | ban.duration | needs this
            after: 5/min, duration: 3600                            | ban.duration | such as 90min
            after: 5/min, duration: 1h, lasts: 1h                   | ban.lasts    | there is no setting
            """)
    void aWrongRuleStopsTheStartUp(String rule, String place, String message) {
        String yaml = "ratelimit.policies.api: { paths: /**, limits.l: 5/min, ban: { " + rule + " } }";

        assertThatThrownBy(() -> App.start(yaml).close())
                .hasStackTraceContaining("ratelimit.policies.api." + place)
                .hasStackTraceContaining(message);
    }

    @OnBothStacks
    void aUserNameBesideTheAddressBansOnlyThatPair(App.Stack stack) {
        try (App app = stack.start(PROXIED + """
                ratelimit.policies.login:
                  paths: /login
                  stage: before-authentication
                  limits.l: 99/min
                  ban: { statuses: 400, after: 2/min, duration: 1h, key: [ip, "param:username"] }
                """, Anything.class)) {
            assertThat(Stream.of("ann", "ANN", "ann", "bob")
                            .map(name -> app.http
                                    .form("/login?status=400", "username=" + name, HERE)
                                    .status()))
                    .containsExactly(400, 400, 429, 400);
            assertThat(app.http
                            .form("/login", "username=ann&username=b&username=c&username=d&username=e", HERE)
                            .body())
                    .contains("too many");
            assertThat(app.http.form("/login", "username=ann", THERE).status()).isEqualTo(200);
        }
    }

    @AutoConfigureRateLimits
    static class UnderTest {}

    @Test
    void theTestersResetEndsBans() {
        try (App app = App.start(
                App.On.AS_CONFIGURED,
                "ratelimit.policies.api: { paths: /**, limits.l: 9/min }",
                UnderTest.class,
                Anything.class)) {
            set(app.context, "api", Caller.of("ip", "127.0.0.1"), "ban=true");
            assertThat(app.http.get("/x").status()).isEqualTo(429);

            app.bean(RateLimitTester.class).reset();

            assertThat(app.http.get("/x").status()).isEqualTo(200);
        }
    }

    /** The fields are written as in {@code rate=5/min;duration=1h}. */
    private static OverrideEntry set(ApplicationContext context, String policy, Caller caller, String fields) {
        Map<String, String> given = new HashMap<>();
        Stream.of(fields.split(";")).map(field -> field.split("=", 2)).forEach(pair -> given.put(pair[0], pair[1]));
        PolicyRule rule = context.getBean(PolicyRegistry.class).rule(policy);
        OverrideRequest request = new OverrideRequest(
                given.get("limit"),
                given.get("rate"),
                given.get("burst"),
                given.get("concurrent"),
                given.get("overage"),
                given.get("extra"),
                given.get("ban"),
                given.get("duration"),
                given.get("note"));
        return context.getBean(Overrides.class).set(request.toChange(rule, rule.allLimits(), caller), "ann");
    }

    private static String basic(String credentials) {
        return "Authorization: Basic " + Base64.getEncoder().encodeToString(credentials.getBytes(UTF_8));
    }
}
