package dev.ratelimit.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.stereotype.Component;
import org.springframework.util.ClassUtils;

/** The Java blocks of a page, compiled. */
record ManualCode(ClassLoader loader) {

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
                    "java.lang.annotation",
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

    private static final Pattern CLASS = Pattern.compile("(?m)^(?:public )?(?:class|record) (\\w+)");
    private static final Map<Path, ManualCode> PAGES = new ConcurrentHashMap<>();

    static ManualCode of(Path page) {
        return PAGES.computeIfAbsent(page, key -> compile(String.join("", Manual.blocks(page, "java"))));
    }

    static ManualCode compile(String types) {
        try {
            Path folder = Files.createTempDirectory(Path.of("target"), "manual");
            Path source = Files.writeString(folder.resolve("Page.java"), "package manual;" + IMPORTS + types);
            ByteArrayOutputStream errors = new ByteArrayOutputStream();
            String[] options = {
                "-proc:none", "-parameters", "-encoding", "UTF-8", "-d", folder.toString(), source.toString()
            };
            assertThat(ToolProvider.getSystemJavaCompiler().run(null, errors, errors, options))
                    .as(() -> errors.toString(UTF_8))
                    .isZero();
            return new ManualCode(
                    new URLClassLoader(new URL[] {folder.toUri().toURL()}, ManualCode.class.getClassLoader()));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    Class<?> type(String name) {
        return ClassUtils.resolveClassName("manual." + name, loader);
    }

    /** Starts an application on Redis from the YAML and the beans in a part of the page, and from more of both. */
    App start(App.Stack stack, String part, String moreYaml, Class<?>... moreClasses) {
        Stream<Class<?>> beans = CLASS.matcher(String.join("", Manual.blocks(part, "java")))
                .results()
                .<Class<?>>map(found -> type(found.group(1)))
                .filter(type -> AnnotatedElementUtils.hasAnnotation(type, Component.class));
        Class<?>[] classes = Stream.concat(beans, Stream.of(moreClasses)).toArray(Class<?>[]::new);
        String yaml = String.join("---\n", Manual.blocks(part, "yaml")) + "---\n" + moreYaml;
        return within(() -> stack.start(App.On.REDIS, yaml, classes));
    }

    /** Runs work in which Spring must find these classes. */
    <T> T within(Supplier<T> work) {
        ClassLoader usual = Thread.currentThread().getContextClassLoader();
        Thread.currentThread().setContextClassLoader(loader);
        try {
            return work.get();
        } finally {
            Thread.currentThread().setContextClassLoader(usual);
        }
    }
}
