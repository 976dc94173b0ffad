package dev.ratelimit.spring.internal.http;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.spring.internal.config.AnnotatedMethod;
import dev.ratelimit.spring.internal.config.Catalog;
import dev.ratelimit.spring.internal.config.ConfigLocation;
import dev.ratelimit.spring.internal.config.WebSide;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/** Holds the rules in effect, and builds new ones for each new set of policies. */
public final class CurrentRules implements WebSide {

    /** The name of the bean of the Actuator endpoint. */
    public static final String ENDPOINT = "dev.ratelimit.endpoint";

    private final WebStack stack;
    private final ListableBeanFactory beans;
    private final Environment environment;
    private volatile @Nullable HttpRules rules;
    private Set<String> warnings = Set.of();

    public CurrentRules(WebStack stack, ListableBeanFactory beans, Environment environment) {
        this.stack = stack;
        this.beans = beans;
        this.environment = environment;
    }

    /** The server starts after the rules are built, so every request finds some. */
    public HttpRules get() {
        return requireNonNull(rules, "The rate limits are not ready before the application has started");
    }

    @Override
    public List<AnnotatedMethod> handlers() {
        return stack.mappings().values().stream()
                .flatMap(List::stream)
                .map(WebStack.Mapping::target)
                .toList();
    }

    @Override
    public boolean expectsMoreHandlers() {
        return stack.expectsMoreHandlers();
    }

    @Override
    public Runnable prepare(Catalog catalog) {
        HttpRules next = new HttpRulesCompiler(catalog, stack, beans)
                .compile(ActuatorPaths.of(environment, beans.containsBean(ENDPOINT)));
        if (catalog.policies().enabled()) {
            checkBeanTypes();
            warnings = new ReachChecks(next, stack, environment).run(warnings);
        }
        return () -> rules = next;
    }

    /** A resolver or a writer for the other web stack would never be called. */
    private void checkBeanTypes() {
        for (Class<?> type :
                List.of(stack.beanTypes().caller(), stack.beanTypes().writer())) {
            String name = type.getSimpleName();
            String twin = name.startsWith("Reactive") ? name.substring("Reactive".length()) : "Reactive" + name;
            String[] strays = beans.getBeanNamesForType(
                    ClassUtils.resolveClassName(type.getPackageName() + "." + twin, type.getClassLoader()),
                    true,
                    false);
            if (strays.length > 0 && beans.getBeanNamesForType(type).length == 0) {
                throw new ConfigLocation("the bean '" + strays[0] + "'")
                        .mistake("a %s is for the other web stack, so it would never be called. Make it a %s"
                                .formatted(twin, name));
            }
        }
    }
}
