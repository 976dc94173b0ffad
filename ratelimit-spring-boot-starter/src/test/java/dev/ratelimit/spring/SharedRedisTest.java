package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.fixtures.Heap;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.store.Store;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.test.context.TestComponent;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

/** Several applications on one Redis. */
@ExtendWith(OutputCaptureExtension.class)
class SharedRedisTest {

    private static final String SHOP = "spring.application.name: shop\n";
    private static final String BLOG = "spring.application.name: blog\n";
    private static final String NEWS = "ratelimit.policies.news: { paths: /news, limits.l: 9/300d }\n";

    @AutoClose
    private final RedisProcess redis = RedisProcess.start("appendonly yes");

    @Test
    void aNameBelongsToTheFirstApplicationAndAnotherMustChoose(CapturedOutput log) {
        long threads = Heap.storeThreads();
        assertThat(budget(SHOP)).startsWith("200 9/8/");

        assertThatThrownBy(() -> budget(BLOG + NEWS))
                .isInstanceOf(RateLimitConfigurationException.class)
                .hasMessageContainingAll("'api'", "'shop'", "'blog'", "ratelimit.redis.key-prefix", "rl to share");

        assertThat(log.getAll()).contains("APPLICATION FAILED TO START");
        await().until(() -> Heap.storeThreads() <= threads);
        assertThat(budget(BLOG + "ratelimit.redis.key-prefix: blog")).startsWith("200 9/8/");
        assertThat(budget(BLOG + "ratelimit.redis.key-prefix: rl")).startsWith("200 9/7/");
        // The start that failed has claimed nothing.
        assertThat(budget(SHOP + NEWS)).startsWith("200 9/6/");
    }

    @Test
    void anApplicationThatSharesTakesNoNameFromTheOwner() {
        assertThat(budget(BLOG + "ratelimit.redis.key-prefix: rl")).startsWith("200 9/8/");

        assertThat(budget(SHOP)).startsWith("200 9/7/");
    }

    @SpringBootConfiguration(proxyBeanMethods = false)
    @TestComponent
    static class Worker {}

    @Test
    void anApplicationWithNoNameGoesByItsMainClass() {
        start("", Worker.class).close();
        start("", Worker.class).close();

        assertThatThrownBy(() -> budget("")).hasMessageContaining(Worker.class.getName());
    }

    @Test
    void aChangeOfPoliciesCannotTakeAName() {
        start(SHOP + NEWS).close();
        redis.admin()
                .keys("*")
                .forEach(key -> assertThat(redis.admin().ttl(key)).isNotEqualTo(-1));
        try (App blog = App.start(App.On.AS_CONFIGURED, BLOG + url() + NEWS.replace("news:", "feed:"))) {
            Policies policies = blog.bean(Policies.class);

            assertThatThrownBy(() -> policies.replace(NEWS)).hasMessageContaining("'shop'");

            assertThat(policies.get("feed").name()).isEqualTo("feed");
        }
    }

    @Test
    void aClashThatIsFoundAfterTheStartIsAnErrorInTheLogAndInHealth(CapturedOutput log) {
        start(SHOP).close();
        redis.kill();

        try (App blog = start(BLOG)) {
            redis.launch();

            await().untilAsserted(
                            () -> assertThat(blog.http.get("/actuator/health").body())
                                    .contains("DEGRADED", "clash", "belongs to the application 'shop'"));
            await().untilAsserted(() -> assertThat(log.getOut().lines())
                    .filteredOn(line -> line.contains("belongs to"))
                    .singleElement()
                    .asString()
                    .contains("ERROR", "ratelimit.redis.key-prefix"));
            assertThat(blog.bean(Store.class).status().serving()).isTrue();
            assertThat(budget(SHOP)).startsWith("200 9/8/");
        }
    }

    private String budget(String yaml) {
        try (App app = start(yaml)) {
            return app.http.get("/x").budget();
        }
    }

    private App start(String yaml) {
        return start(yaml, Anything.class);
    }

    private App start(String yaml, Class<?> source) {
        return App.start(App.On.AS_CONFIGURED, url() + """
                management.endpoint.health.show-details: always
                ratelimit.policies.api: { paths: /x, limits.l: 9/300d }
                """ + yaml, source);
    }

    private String url() {
        return "ratelimit.redis.url: " + redis.url() + "\nratelimit.redis.timeout: 10s\n";
    }
}
