package dev.ratelimit.spring.internal.actuate;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.Policy;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.InvocationContext;
import org.springframework.boot.actuate.endpoint.OperationArgumentResolver;
import org.springframework.boot.actuate.endpoint.SecurityContext;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvokerAdvisor;
import org.springframework.util.Assert;
import org.springframework.util.StringUtils;

/**
 * All of a request's query parameters and JSON fields. Actuator itself hands an operation only those that it declares, so
 * a misspelt {@code duration} would make a ban endless.
 */
public final class Arguments {

    /** The operations' selector, which Actuator puts among the arguments. */
    private static final String PATH = "path";

    /** Read by Spring's filters. */
    private static final Set<String> FOR_FILTERS = Set.of("_csrf", "_method");

    private final Map<String, Object> values;

    private Arguments(Map<String, Object> values) {
        this.values = values;
    }

    /** Lets the endpoint's operations take a parameter of this type. */
    public static OperationInvokerAdvisor advisor() {
        return (id, type, parameters, invoker) -> !id.equals(RateLimitEndpoint.ID)
                ? invoker
                : context -> invoker.invoke(new InvocationContext(
                        SecurityContext.NONE,
                        context.getArguments(),
                        OperationArgumentResolver.of(Arguments.class, () -> new Arguments(context.getArguments()))));
    }

    /** Refuses any name but these. */
    void allowOnly(String... names) {
        values.forEach((name, value) -> {
            boolean isSelector = name.equals(PATH) && value instanceof String[];
            if (!isSelector && !FOR_FILTERS.contains(name) && !List.of(names).contains(name)) {
                throw new IllegalArgumentException("'%s' is not known here. %s"
                        .formatted(
                                StringUtils.truncate(name),
                                names.length == 0 ? "Remove it" : "Use " + String.join(", ", names)));
            }
        });
    }

    List<String> all(String name) {
        Object value = values.get(name);
        return (value instanceof List<?> list ? list.stream() : Stream.ofNullable(value))
                .map(item -> Objects.toString(item, ""))
                .toList();
    }

    @Nullable
    String text(String name) {
        List<String> all = all(name);
        Assert.isTrue(all.size() <= 1, () -> "Give '" + name + "' only once");
        return all.isEmpty() ? null : all.get(0);
    }

    String required(String name) {
        String text = text(name);
        if (text == null) {
            throw new IllegalArgumentException("'" + name + "' is missing");
        }
        return text;
    }

    int count(String name, int otherwise, int most) {
        String text = requireNonNullElse(text(name), String.valueOf(otherwise)).strip();
        int count = text.matches("\\d{1,9}") ? Integer.parseInt(text) : 0;
        Assert.isTrue(count >= 1 && count <= most, () -> "'" + name + "' must be a number from 1 to " + most);
        return count;
    }

    /** One of the words in any letter case, or null if the argument is absent. */
    @Nullable
    String word(String name, String... words) {
        String text = text(name);
        String word = text == null ? null : Policy.normalizeName(text);
        Assert.isTrue(
                word == null || List.of(words).contains(word),
                () -> "'" + name + "' must be one of " + String.join(", ", words));
        return word;
    }
}
