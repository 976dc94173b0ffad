package dev.ratelimit.spring;

import static dev.ratelimit.spring.Manual.ROOT;
import static dev.ratelimit.spring.Manual.blocks;
import static dev.ratelimit.spring.Manual.read;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.spring.internal.config.BanProperties;
import dev.ratelimit.spring.internal.config.ExemptProperties;
import dev.ratelimit.spring.internal.config.LimitProperties;
import dev.ratelimit.spring.internal.config.PolicyProperties;
import dev.ratelimit.spring.internal.config.RateLimitProperties;
import dev.ratelimit.spring.internal.config.RedisProperties;
import dev.ratelimit.spring.internal.config.ResponseProperties;
import dev.ratelimit.spring.internal.config.UnitProperties;
import java.io.IOException;
import java.lang.reflect.RecordComponent;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Keeps the manual true: its code compiles, its YAML loads, its links lead somewhere, and no property is left out. */
class ManualTest {

    static List<Path> pages() throws IOException {
        try (Stream<Path> top = Files.list(ROOT);
                Stream<Path> docs = Files.list(ROOT.resolve("docs"))) {
            return Stream.concat(top, docs)
                    .filter(file -> file.toString().endsWith(".md"))
                    .sorted()
                    .toList();
        }
    }

    static Stream<Path> pagesWithCode() throws IOException {
        return pages().stream().filter(page -> !blocks(page, "(?:java|yaml)").isEmpty());
    }

    @ParameterizedTest
    @MethodSource("pagesWithCode")
    void aPagesCodeMakesAnApplicationThatStarts(Path page) {
        App.Stack stack = page.endsWith("webflux.md") ? App.Stack.WEBFLUX : App.Stack.MVC;

        try (App app = ManualCode.of(page).start(stack, read(page), "", App.Secured.class)) {
            assertThat(app.context.isRunning()).isTrue();
        }
    }

    @ParameterizedTest
    @MethodSource("pages")
    void linksLeadSomewhere(Path page) {
        Pattern.compile("]\\((?!http)([^)#]*)(?:#([^)]+))?\\)")
                .matcher(read(page))
                .results()
                .forEach(link -> {
                    Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
                    assertThat(target).exists();
                    if (link.group(2) != null) {
                        assertThat(read(target)
                                        .lines()
                                        .filter(line -> line.startsWith("#"))
                                        .map(line -> line.toLowerCase(Locale.ROOT)
                                                .replaceAll("[^a-z0-9 -]", "")
                                                .strip()
                                                .replace(' ', '-')))
                                .contains(link.group(2));
                    }
                });
    }

    @ParameterizedTest
    @ValueSource(
            classes = {
                RateLimitProperties.class,
                BanProperties.class,
                RedisProperties.class,
                PolicyProperties.class,
                LimitProperties.class,
                UnitProperties.class,
                ResponseProperties.class,
                ExemptProperties.class
            })
    void everyPropertyIsInTheReference(Class<?> properties) {
        String reference = read(ROOT.resolve("docs/properties.md"));

        assertThat(properties.getRecordComponents())
                .extracting(RecordComponent::getName)
                .allSatisfy(name -> assertThat(reference)
                        .containsPattern("`(redis\\.)?" + DataObjectPropertyName.toDashedForm(name) + "[`.]"));
    }

    @Test
    void anIdeHasADescriptionOfEachProperty() {
        JsonNode metadata = JsonMapper.shared()
                .readTree(read(Path.of("target/classes/META-INF/spring-configuration-metadata.json")));
        Map<String, JsonNode> properties = metadata.get("properties")
                .valueStream()
                .filter(property -> property.get("name").asString().startsWith("ratelimit."))
                .collect(toMap(property -> property.get("name").asString(), property -> property));

        assertThat(properties).containsKeys("ratelimit.policies", "ratelimit.exempt.beans", "ratelimit.response.body");
        assertThat(properties)
                .allSatisfy((name, property) -> assertThat(
                                property.path("description").asString(""))
                        .as(name)
                        .endsWith("."));
        assertThat(properties.get("ratelimit.redis.timeout").get("defaultValue").asString())
                .isEqualTo("300ms");
    }
}
