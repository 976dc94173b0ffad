package dev.ratelimit.spring;

import static dev.ratelimit.spring.App.Stack.MVC;
import static dev.ratelimit.spring.App.Stack.WEBFLUX;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.fixtures.Race;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.SharedTable;
import dev.ratelimit.spring.SharedPolicies.Version;
import dev.ratelimit.spring.internal.config.PropertyReader;
import dev.ratelimit.store.Store;
import dev.ratelimit.store.StoreException;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Base64;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.cloud.context.environment.EnvironmentManager;
import org.springframework.context.event.EventListener;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** Policies for all instances. */
@ExtendWith(OutputCaptureExtension.class)
class PublishingTest {
    private static final Duration PATIENCE = Duration.ofSeconds(60);
    private static final String SHOP = """
            spring.application.name: shop
            ratelimit.trusted-proxies: 127.0.0.1
            ratelimit.policies.api: { paths: /api/**, limits.l.rate: 2/min }
            """;

    static class Changes {
        final List<Version> heard = new CopyOnWriteArrayList<>();

        @EventListener
        void changed(Version version) {
            heard.add(version);
        }
    }

    @RestController
    static class Exports {
        @RateLimited("exports")
        @GetMapping("/export")
        void export() {}
    }

    @ParameterizedTest
    @EnumSource
    void everyInstanceFollowsOrSaysWhyNot(Deployment.On redis, CapturedOutput log) {
        try (Deployment deployment = new Deployment(redis)) {
            App one = deployment.start(MVC, SHOP, Anything.class, Changes.class);
            App two = deployment.start(WEBFLUX, SHOP, Anything.class, Changes.class);
            assertThat(shared(one).status().latest()).isNull();
            awaitStates(two, "DEPLOYED 0", "DEPLOYED 0");

            Version first = shared(one).publish(api(5), " ann ");
            assertThat(List.of(first.number(), first.deployed(), first.by())).containsExactly(1L, false, "ann");
            assertThat(limit(one)).isEqualTo("5");
            awaitStates(one, "PUBLISHED 1", "PUBLISHED 1");
            assertThat(limit(two)).isEqualTo("5");
            assertThat(shared(two).status().latest()).isEqualTo(first);
            assertThat(one.bean(Changes.class).heard).containsExactly(first);
            assertThat(two.bean(Changes.class).heard).isEmpty();

            App later = deployment.start(MVC, SHOP, Anything.class);
            assertThat(limit(later)).isEqualTo("5");
            later.close();

            // The next release has a handler whose policy the published set lacks.
            App next = deployment.start(
                    MVC, SHOP + "ratelimit.policies.exports.limits.l: 1/h", Anything.class, Exports.class);
            assertThat(limit(next)).isEqualTo("2");
            awaitStates(one, "PUBLISHED 1", "PUBLISHED 1", "DEPLOYED 0 refused");
            assertThat(shared(one).status().instances())
                    .anySatisfy(instance ->
                            assertThat(instance.problem()).contains("Version 1", "there is no policy 'exports'"));
            assertThat(log.getOut()).contains("this instance keeps its own");

            shared(two).publish(api(6) + "exports.limits.l: 3/h", "bob");
            awaitStates(one, "PUBLISHED 2", "PUBLISHED 2", "PUBLISHED 2");
            shared(two).publish(api(7), "bob");
            awaitStates(one, "PUBLISHED 3", "PUBLISHED 3", "PUBLISHED 2 refused");
            assertThat(limit(next)).isEqualTo("6");

            assertThat(shared(next).returnToDeployed("cy").number()).isEqualTo(4);
            awaitStates(one, "DEPLOYED 0", "DEPLOYED 0", "DEPLOYED 0");
            assertThat(Stream.of(one, two, next).map(PublishingTest::limit)).containsOnly("2");
        }
    }

    @OnBothStores
    void aBadChangeStoresNothing(App.On store) {
        try (App app = App.start(store, SHOP, Anything.class)) {
            Map.of(
                            "api: { limits.l: { rate: 9/min, kye: ip } }", "there is no setting 'kye'",
                            "api: { limits.l: { rate: 9/s, burst: 1.000 } }", "whole number",
                            "api: { paths: /a, limits.l: { rate: 1/s, key: 'bean:x' } }",
                                    "KeyResolver bean is named 'x'",
                            "api: { limits.l: 1/s, exempt.addresses: office.test }", "'office.test' is not an address",
                            "api: [", "not valid YAML",
                            " ", "For no policies")
                    .forEach((yaml, message) -> assertThatThrownBy(
                                    () -> shared(app).publish(yaml, "ann"))
                            .isInstanceOf(RateLimitConfigurationException.class)
                            .hasMessageContaining(message));
            for (String by : List.of(" ", "ann\nERROR forged", "a".repeat(201))) {
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> shared(app).publish(api(5), by))
                        .withMessageContaining("who");
            }
            assertThat(shared(app).status().latest()).isNull();
            assertThat(limit(app)).isEqualTo("2");
        }
    }

    @OnBothStores
    void aRefreshKeepsThePublishedSetAndAReplacementLastsUntilTheNextChange(App.On store) {
        try (App app = App.start(store, SHOP, Anything.class)) {
            EnvironmentManager environment = new EnvironmentManager(app.context.getEnvironment());
            environment.setApplicationEventPublisher(app.context);
            Policies policies = app.bean(Policies.class);
            shared(app).publish(api(5), "ann");

            environment.setProperty("ratelimit.policies.api.limits.l.rate", "3/min");
            environment.setProperty("ratelimit.response.extra-headers.X-Limit", "{limit}");
            environment.setProperty("ratelimit.policies.api.limits.l.key", "bean:missing");
            assertThat(app.http.get("/api/x").header("X-Limit")).isEqualTo("5");

            policies.replace(api(9));
            assertThat(limit(app)).isEqualTo("9");
            awaitStates(app, "REPLACED 0");
            environment.setProperty("ratelimit.policies.api.limits.l.key", "ip");
            assertThat(limit(app)).isEqualTo("5");
            awaitStates(app, "PUBLISHED 1");

            policies.replace(api(9));
            environment.setProperty("ratelimit.policies.api.limits.l.key", "bean:missing");
            shared(app).returnToDeployed("ann");
            assertThat(limit(app)).isEqualTo("3");
        }
    }

    static class ReplacesAtStart {
        ReplacesAtStart(Policies policies) {
            policies.replace(api(9));
        }
    }

    static class Mailer {
        @RateLimited("mail")
        public void send() {}
    }

    @Test
    void applicationsOnOneRedisHaveTheirOwnSets() {
        try (Deployment deployment = new Deployment(Deployment.On.SERVER)) {
            App shop = deployment.start(MVC, SHOP, Anything.class);
            App blog = deployment.start(MVC, SHOP.replace("shop", "blog").replace(".api:", ".news:"), Anything.class);

            shared(shop).publish(api(5), "ann");
            assertThatThrownBy(() -> shared(blog).publish(api(7), "bob"))
                    .hasMessageContaining("belongs to the application 'shop'");
            assertThat(shared(blog)
                            .publish(api(8).replace("api:", "news:"), "bob")
                            .number())
                    .isEqualTo(1);
            assertThat(shared(shop).returnToDeployed("ann").number()).isEqualTo(2);
            awaitStates(blog, "PUBLISHED 1");
            assertThat(Stream.of(shop, blog).map(PublishingTest::limit)).containsExactly("2", "8");

            // An old return to the deployed configuration leaves a later instance's own choice alone.
            assertThat(limit(deployment.start(MVC, SHOP, Anything.class, ReplacesAtStart.class)))
                    .isEqualTo("9");
        }
    }

    static class Sms {
        @RateLimited("sms")
        public void send() {}
    }

    @Test
    void aBeanThatStartsLateGetsTheDeployedSetIfOnlyThatServesIt() {
        try (App app = App.start(SHOP + "ratelimit.policies.mail.limits.l: 1/h", Anything.class)) {
            shared(app).publish(api(5), "ann");

            Mailer mailer = app.context.getBeanFactory().createBean(Mailer.class);
            mailer.send();
            assertThatThrownBy(mailer::send).isInstanceOf(RateLimitExceededException.class);
            awaitStates(app, "DEPLOYED 0 refused");

            shared(app).publish(api(6) + "mail.limits.l: 2/h", "ann");
            assertThatThrownBy(() -> app.context.getBeanFactory().createBean(Sms.class))
                    .hasStackTraceContaining("no policy 'sms'");
            awaitStates(app, "PUBLISHED 2");
            assertThat(limit(app)).isEqualTo("6");
        }
    }

    static class Newsletter {
        @RateLimited(rate = "1/h")
        public void send() {}
    }

    @Test
    void aLateBeanWithAMistakeFailsEachTimeAndNoOtherDoes() {
        try (App app = App.start(SHOP, Anything.class)) {
            for (int attempt = 0; attempt < 2; attempt++) {
                assertThatThrownBy(() -> app.context.getBeanFactory().createBean(Sms.class))
                        .hasStackTraceContaining("no policy 'sms'");
            }

            Newsletter newsletter = app.context.getBeanFactory().createBean(Newsletter.class);
            newsletter.send();
            assertThatThrownBy(newsletter::send).isInstanceOf(RateLimitExceededException.class);
        }
    }

    @Test
    void theSetOutlivesAnOutageAndAnEmptiedRedis() {
        try (Deployment deployment = new Deployment(Deployment.On.SERVER)) {
            RedisProcess redis = deployment.servers.get(0);
            App one = deployment.start(MVC, SHOP, Anything.class);
            shared(one).publish(api(5), "ann");

            redis.kill();
            assertThatThrownBy(() -> shared(one).publish(api(6), "ann")).isInstanceOf(StoreException.class);
            assertThatThrownBy(() -> shared(one).returnToDeployed("ann")).isInstanceOf(StoreException.class);
            assertThat(shared(one).status().complete()).isFalse();
            assertThat(size(one)).isEqualTo(5);
            App two = deployment.start(MVC, SHOP, Anything.class);
            assertThat(size(two)).isEqualTo(2);

            redis.launch();
            await().atMost(PATIENCE).until(() -> size(two) == 5);

            redis.admin().flushall();
            App three = deployment.start(MVC, SHOP, Anything.class);
            await().atMost(PATIENCE).until(() -> size(three) == 5);
            assertThat(Stream.of(one, two).map(PublishingTest::size)).containsOnly(5L);
            assertThat(shared(three).publish(api(6), "ann").number()).isEqualTo(2);
        }
    }

    @Test
    void instancesThatPublishAtOnceEndOnOneVersion() {
        try (Deployment deployment = new Deployment(Deployment.On.SERVER)) {
            List<App> apps =
                    List.of(deployment.start(MVC, SHOP, Anything.class), deployment.start(MVC, SHOP, Anything.class));

            List<Version> versions =
                    Race.run(4, 12, i -> shared(apps.get(i % 2)).publish(api(100 + i), "" + (100 + i)));

            assertThat(versions)
                    .extracting(Version::number)
                    .containsExactlyInAnyOrderElementsOf(
                            LongStream.rangeClosed(1, 12).boxed().toList());
            awaitStates(apps.get(0), "PUBLISHED 12", "PUBLISHED 12");
            assertThat(apps.stream().map(PublishingTest::limit))
                    .containsOnly(Collections.max(versions, Comparator.comparing(Version::number))
                            .by());
        }
    }

    @Test
    void exemptAddressesWorkAndDoNotReachRedis(CapturedOutput log) throws IOException {
        try (Deployment deployment = new Deployment(Deployment.On.SERVER)) {
            App one = deployment.start(MVC, SHOP, Anything.class);
            App two = deployment.start(WEBFLUX, SHOP, Anything.class);

            shared(one).publish("""
                    # Lets in acme-corp's office.
                    api:
                      paths: /api/**
                      limits.l: 0/min
                      exempt: { addresses: [203.0.113.7, 198.51.100.77 / 26, "2001:db8:7::/48", "::ffff:192.0.2.9"] }
                    ratelimit.policies.Other_One: { paths: /other, limits.l: 0/min, EXEMPT.Addresses: "203.0.113.8, 203.0.113.9" }
                    """, "ann");
            awaitStates(one, "PUBLISHED 1", "PUBLISHED 1");

            for (App app : List.of(one, two)) {
                assertThat(Stream.of("203.0.113.7", "198.51.100.64", "198.51.100.127", "2001:db8:7:f::1", "192.0.2.9")
                                .map(address -> app.http
                                        .get("/api/x", "X-Forwarded-For: " + address)
                                        .status()))
                        .containsOnly(200);
                assertThat(Stream.of("203.0.113.8", "198.51.100.63", "198.51.100.128", "2001:db8:8::1", "1::cb00:7107")
                                .map(address -> app.http
                                        .get("/api/x", "X-Forwarded-For: " + address)
                                        .status()))
                        .containsOnly(429);
                assertThat(app.http
                                .get("/other", "X-Forwarded-For: 203.0.113.9")
                                .status())
                        .isEqualTo(200);
            }
            String[] ids = {"203.0.113", "198.51.100", "2001:db8", "192.0.2.9", "acme-corp"};
            assertThat(deployment.contents()).contains("/api/**").doesNotContain(ids);
            assertThat(log.getAll()).doesNotContain(ids);
        }
    }

    @Test
    void aThousandPoliciesArePublishedWhole() {
        try (Deployment deployment = new Deployment(Deployment.On.SERVER)) {
            App one = deployment.start(MVC, SHOP, Anything.class);
            App two = deployment.start(MVC, SHOP, Anything.class);

            shared(one)
                    .publish(
                            IntStream.range(0, 1_000)
                                    .mapToObj(i -> "Tenant_%d: { paths: '%s', limits.l: %d/min }\n"
                                            .formatted(i, i % 2 == 0 ? "/t" + i + "/**" : "/{any}/t" + i, i + 1))
                                    .collect(joining()),
                            "ann");

            awaitStates(one, "PUBLISHED 1", "PUBLISHED 1");
            assertThat(two.http.get("/x/t999").header("RateLimit-Limit")).isEqualTo("1000");
        }
    }

    /** Written from docs/storage.md, and never to be edited: a published set outlives the release that stored it. */
    private static final String FORMAT_1 = """
H4sIAAAAAAACA2NkgAB2IGZcLBETAOKwROUfXg2kmYGYM7EgU68gsSSjGKRKH8jT19ICMnlA4jmZuZklxXo5QD6rgX5uZh6QIQ6S
SK1IzS0o0UtMSSlKLS5OLY42iAVK6WQkFmekpliZ6BuZWBkYGphbppglpponJaUap5qbWBgnWSYaJxsZGxqkmJgYAADsDAzKmgAA
AA==
""";

    @Test
    void aStoredSetOpensAndOneThatCannotBeReadIsReported() {
        try (App app = App.start(SHOP, Anything.class)) {
            SharedTable table = app.bean(Store.class).table("published policies of shop", 1);
            byte[] stored = Base64.getMimeDecoder().decode(FORMAT_1);

            table.put(Digest.of("latest"), stored, SharedTable.NEVER);
            awaitStates(app, "PUBLISHED 7");
            assertThat(shared(app).status().latest())
                    .isEqualTo(new Version(7, false, Instant.ofEpochSecond(1_800_000_000), "Zoë"));
            assertThat(app.http.get("/api/x", "X-Forwarded-For: 203.0.113.7").status())
                    .isEqualTo(200);
            assertThat(app.http.get("/api/x").status()).isEqualTo(429);

            table.put(Digest.of("latest"), Arrays.copyOf(stored, 12), SharedTable.NEVER);
            awaitStates(app, "PUBLISHED 7 refused");
            assertThat(shared(app).publish(api(5), "ann").number()).isEqualTo(8);
            awaitStates(app, "PUBLISHED 8");

            // As after a failover to a replica that lacked the last write.
            table.put(Digest.of("latest"), stored, SharedTable.NEVER);
            await().atMost(PATIENCE)
                    .until(() -> !Arrays.equals(table.get(Digest.of("latest")).value(), stored));
            awaitStates(app, "PUBLISHED 8");
        }
    }

    @Test
    void aSourceIsListedNoMoreOftenForMorePolicies() {
        assertThat(listings(200)).isEqualTo(listings(10));
    }

    /** Boot lists a source that may change, as Spring Cloud's do, whenever it is asked for a name in another spelling. */
    private static int listings(int policies) {
        Map<String, Object> properties = new HashMap<>();
        IntStream.range(0, policies)
                .forEach(i -> properties.put("ratelimit.policies.Tenant_" + i + ".limits.l", "1/s"));
        AtomicInteger listings = new AtomicInteger();
        StandardEnvironment environment = new StandardEnvironment();
        environment.getPropertySources().addFirst(new MapPropertySource("changing", properties) {
            @Override
            public String[] getPropertyNames() {
                listings.incrementAndGet();
                return super.getPropertyNames();
            }
        });
        assertThat(PropertyReader.read(environment).policies()).hasSize(policies);
        return listings.get();
    }

    private static String api(int perMinute) {
        return "api: { paths: /api/**, limits.l: " + perMinute + "/min }\n";
    }

    private static SharedPolicies shared(App app) {
        return app.bean(SharedPolicies.class);
    }

    private static String limit(App app) {
        return app.http.get("/api/x").header("RateLimit-Limit");
    }

    private static long size(App app) {
        return app.bean(Policies.class).get("api").limit("l").size();
    }

    private static void awaitStates(App app, String... states) {
        await().atMost(PATIENCE)
                .untilAsserted(() -> assertThat(shared(app).status().instances())
                        .extracting(it -> it.source() + " " + it.version() + (it.problem() == null ? "" : " refused"))
                        .containsExactlyInAnyOrder(states));
    }
}
