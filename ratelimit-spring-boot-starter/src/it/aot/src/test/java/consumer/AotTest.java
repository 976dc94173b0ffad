package consumer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.fixtures.Http;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.redis.RedisStore;
import dev.ratelimit.store.Store;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.AnnotationConfigRegistry;

/** An application that Spring has processed ahead of time, on the JVM. */
class AotTest {

    @Test
    void limitsHoldAndTheirNumbersAndStoreAreChosenAtRunTime() {
        SpringApplication application = new SpringApplication(Shop.class);
        application.setMainApplicationClass(Shop.class);
        try (RedisProcess redis = RedisProcess.start();
                ConfigurableApplicationContext context = application.run(
                        "--ratelimit.redis.url=" + redis.url(),
                        "--ratelimit.redis.timeout=10s",
                        "--ratelimit.policies.api.limits.hour=2/h")) {
            Http http = new Http(context.getEnvironment().getProperty("local.server.port", Integer.class));

            assertThat(context).as("made from generated code").isNotInstanceOf(AnnotationConfigRegistry.class);
            assertThat(context.getBean(Store.class)).isInstanceOf(RedisStore.class);
            assertThat(http.statuses(3, "/api/orders")).containsExactly(200, 200, 429);
            assertThat(http.statuses(2, "/export")).containsExactly(200, 429);
            assertThat(http.statuses(2, "/mail?to=ann")).containsExactly(200, 429);
            assertThat(http.get("/mail?to=bob").status()).isEqualTo(200);
            assertThat(http.get("/actuator/health").body()).contains("\"ratelimit\"");
            assertThat(http.get("/actuator/ratelimit/api/ip/127.0.0.1").body()).contains("\"used\":2");
            assertThat(context.getBean(Shop.Mailer.class).getClass().getSimpleName())
                    .endsWith("$$SpringCGLIB$$0");
        }
    }

    @Test
    void aNativeImageWouldHaveTheProxyAndTheHints() throws IOException {
        Path classes = Path.of(
                Shop.class.getProtectionDomain().getCodeSource().getLocation().getPath());
        StringBuilder hints = new StringBuilder();
        try (Stream<Path> files = Files.walk(classes.resolve("META-INF/native-image"))) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                hints.append(Files.readString(file));
            }
        }

        assertThat(classes.resolve("consumer/Shop$Mailer$$SpringCGLIB$$0.class"))
                .exists();
        assertThat(hints)
                .contains("Shop$Mail\"", "Shop$Mailer$$SpringCGLIB$$0", ".lua", "LimitProperties", "Health$Builder");
    }
}
