package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.redis.RedisStore;
import dev.ratelimit.spring.internal.config.ConfigLocation;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ApplicationContext;
import org.springframework.util.ClassUtils;
import org.springframework.util.StringUtils;

/** Tells the Redis store of the application's policies. */
final class RedisPolicies {

    private static final String ADVICE = "Set ratelimit.redis.key-prefix: to a prefix of this application's own to"
            + " count apart, or to rl to share the limits, as after a change of name";

    private RedisPolicies() {}

    /** Stops a start-up, or a change of policies, that would spend from another application's limits. */
    static void register(RedisStore store, Set<String> names, ApplicationContext context) {
        store.registerPolicies(applicationName(context), names, ADVICE).ifPresent(clash -> {
            throw ConfigLocation.of("redis.key-prefix").mistake(clash);
        });
    }

    /** The annotated class comes before the command, which may be a test runner's or a container's. */
    static String applicationName(ApplicationContext context) {
        return Optional.ofNullable(context.getEnvironment().getProperty("spring.application.name"))
                .filter(StringUtils::hasText)
                .or(() -> Stream.of(SpringBootConfiguration.class, EnableAutoConfiguration.class)
                        .flatMap(annotation -> Stream.of(context.getBeanNamesForAnnotation(annotation)))
                        .flatMap(bean -> Stream.ofNullable(context.getType(bean)))
                        .map(type -> ClassUtils.getUserClass(type).getName())
                        .findFirst())
                .orElseGet(() ->
                        System.getProperty("sun.java.command", "application").split(" ", 2)[0]);
    }
}
