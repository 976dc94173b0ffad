package dev.ratelimit.spring;

import static dev.ratelimit.spring.Manual.ROOT;
import static dev.ratelimit.spring.Manual.blocks;
import static dev.ratelimit.spring.Manual.read;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.spring.config.BanProperties;
import dev.ratelimit.spring.config.ExemptProperties;
import dev.ratelimit.spring.config.LimitProperties;
import dev.ratelimit.spring.config.PolicyProperties;
import dev.ratelimit.spring.config.RateLimitProperties;
import dev.ratelimit.spring.config.RedisProperties;
import dev.ratelimit.spring.config.ResponseProperties;
import dev.ratelimit.spring.config.UnitProperties;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.reflect.RecordComponent;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.stereotype.Component;
import org.springframework.util.ClassUtils;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Keeps the manual true: its code compiles, its YAML loads, its links lead somewhere, and no property is left out. */
class ManualTest {

    private static final String IMPORTS = Stream.of(
                    "static org.assertj.core.api.Assertions",
                    "dev.ratelimit",
                    "dev.ratelimit.memory",
                    "dev.ratelimit.redis",
                    "dev.ratelimit.spring",
                    "dev.ratelimit.spring.test",
                    "dev.ratelimit.store",
                    "jakarta.servlet.http",
                    "java.io",
                    "java.time",
                    "java.util",
                    "org.junit.jupiter.api",
                    "org.springframework.beans.factory.annotation",
                    "org.springframework.boot.webmvc.test.autoconfigure",
                    "org.springframework.context.annotation",
                    "org.springframework.context.event",
                    "org.springframework.security.oauth2.server.resource.authentication",
                    "org.springframework.scheduling.annotation",
                    "org.springframework.stereotype",
                    "org.springframework.web.client",
                    "org.springframework.web.reactive.function.client",
                    "org.springframework.web.server",
                    "reactor.core.publisher",
                    "org.springframework.test.web.servlet.assertj",
                    "org.springframework.web.bind.annotation")
            .map(name -> "import " + name + ".*;")
            .collect(joining("", "", "import org.springframework.context.event.EventListener;\n"));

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
    void aPagesCodeMakesAnApplicationThatStarts(Path page, @TempDir Path folder) throws Exception {
        Path source = Files.writeString(
                folder.resolve("Page.java"), "package manual;" + IMPORTS + String.join("", blocks(page, "java")));
        ByteArrayOutputStream errors = new ByteArrayOutputStream();
        int status = ToolProvider.getSystemJavaCompiler()
                .run(
                        null,
                        errors,
                        errors,
                        "-proc:none",
                        "-parameters",
                        "-encoding",
                        "UTF-8",
                        "-d",
                        folder.toString(),
                        source.toString());
        assertThat(status).as(errors.toString(UTF_8)).isZero();

        ClassLoader usual = Thread.currentThread().getContextClassLoader();
        try (URLClassLoader loader =
                        new URLClassLoader(new URL[] {folder.toUri().toURL()}, usual);
                Stream<Path> files = Files.walk(folder)) {
            Thread.currentThread().setContextClassLoader(loader);
            Stream<Class<?>> beans = files.map(file -> file.getFileName().toString())
                    .filter(name -> name.endsWith(".class"))
                    .<Class<?>>map(name -> ClassUtils.resolveClassName("manual." + name.replace(".class", ""), loader))
                    .filter(type -> AnnotatedElementUtils.hasAnnotation(type, Component.class));
            Class<?>[] classes =
                    Stream.concat(beans, Stream.of(App.Secured.class)).toArray(Class<?>[]::new);
            try (App app = (page.endsWith("webflux.md") ? App.Stack.WEBFLUX : App.Stack.MVC)
                    .start(App.On.REDIS, String.join("---\n", blocks(page, "yaml")), classes)) {
                assertThat(app.context.isRunning()).isTrue();
            }
        } finally {
            Thread.currentThread().setContextClassLoader(usual);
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
