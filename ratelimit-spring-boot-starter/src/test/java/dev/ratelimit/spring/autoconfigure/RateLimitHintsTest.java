package dev.ratelimit.spring.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.springframework.aot.hint.predicate.RuntimeHintsPredicates.reflection;
import static org.springframework.aot.hint.predicate.RuntimeHintsPredicates.resource;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.TypeReference;
import org.springframework.util.ClassUtils;

class RateLimitHintsTest {

    private final RuntimeHints hints = new RuntimeHints();

    RateLimitHintsTest() {
        new RateLimitHints().registerHints(hints, getClass().getClassLoader());
    }

    @Test
    void everyResourceOfBothModulesIsIncluded() throws IOException {
        for (Path root : List.of(Path.of("src/main/resources"), Path.of("../ratelimit-core/src/main/resources"))) {
            try (Stream<Path> files = Files.walk(root)) {
                assertThat(files.filter(Files::isRegularFile)
                                .map(file -> root.relativize(file).toString().replace('\\', '/'))
                                .filter(name -> !name.startsWith("META-INF")))
                        .allMatch(name -> resource().forResource(name).test(hints));
            }
        }
    }

    @Test
    void everyRecordOfPropertiesCanBeBound() throws IOException {
        try (Stream<Path> files = Files.walk(Path.of("src/main/java"))) {
            assertThat(files.map(file -> file.toString().replace('\\', '/'))
                            .filter(name -> name.endsWith("Properties.java"))
                            .map(name -> name.replaceAll("^src/main/java/|\\.java$", "")
                                    .replace('/', '.')))
                    .hasSizeGreaterThan(5)
                    .allSatisfy(name -> {
                        Class<?> type = ClassUtils.resolveClassName(name, null);
                        assertThat(reflection().onConstructorInvocation(type.getDeclaredConstructors()[0]))
                                .accepts(hints);
                    });
        }
    }

    @Test
    void theFieldsThatAreNamedExist() {
        assertThat(RateLimitHints.FIELDS.keySet().stream().filter(name -> ClassUtils.isPresent(name, null)))
                .hasSizeGreaterThan(5)
                .allSatisfy(name -> assertThat(ClassUtils.resolveClassName(name, null))
                        .hasDeclaredFields(RateLimitHints.FIELDS.get(name).toArray(String[]::new)));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "org.springframework.boot.tomcat.TomcatWebServerFactory",
                "org.springframework.boot.health.contributor.Health$Builder",
                "org.springframework.boot.data.redis.autoconfigure.DataRedisConnectionDetails$Standalone"
            })
    void bootsTypesThatAreCalledByNameAreIncluded(String name) {
        assertThat(reflection().onType(TypeReference.of(name))).accepts(hints);
    }
}
