package dev.ratelimit.spring.internal.config;

import static java.util.stream.Collectors.joining;

import java.lang.reflect.RecordComponent;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName.Form;
import org.springframework.core.ResolvableType;
import org.springframework.util.StringUtils;

/** Which property names exist, read from the records. Boot's binder passes over the others in silence. */
final class Schema {

    private static final String BY_NAME = "this takes entries by name, not a value or a list";

    private static final String LIMIT = "policies \\S+ (limits \\S+|failedauthentications)";
    private static final Pattern RATE = Pattern.compile(LIMIT + "( plans \\S+)?");
    private static final Pattern KEY = Pattern.compile("(" + LIMIT + "|policies \\S+ ban) key");
    private static final Pattern COST = Pattern.compile("policies \\S+( units \\S+)? cost");

    private static final Pattern ADDRESSES = Pattern.compile("(?i)policies .+ exempt addresses( \\d+)?");

    private Schema() {}

    static boolean isExemptAddresses(ConfigurationPropertyName name) {
        return ADDRESSES.matcher(shape(name)).matches();
    }

    /** The setting that a single value stands for, where settings are expected: a limit's rate, or a cost for any method. */
    static @Nullable String impliedSetting(ConfigurationPropertyName name) {
        String shape = shape(name);
        return RATE.matcher(shape).matches() ? "rate" : COST.matcher(shape).matches() ? UnitCompiler.ANY_METHOD : null;
    }

    private static String shape(ConfigurationPropertyName name) {
        return IntStream.range(1, name.getNumberOfElements())
                .mapToObj(i -> name.getElement(i, Form.UNIFORM))
                .collect(joining(" "));
    }

    /** Returns what is wrong with a property under {@code ratelimit}, or null. */
    static @Nullable String problem(ConfigurationPropertyName name, Object value) {
        ResolvableType type = ResolvableType.forClass(RateLimitProperties.class);
        for (int i = 1; i < name.getNumberOfElements(); i++) {
            Class<?> holder = type.toClass();
            String element = name.getElement(i, Form.ORIGINAL);
            if (holder == Map.class) {
                if (name.isNumericIndex(i) && name.toString().contains("[" + element + "]")) {
                    return BY_NAME;
                }
                type = type.getGeneric(1);
            } else if (holder == List.class && name.isNumericIndex(i)) {
                type = type.getGeneric(0);
            } else if (holder.isRecord()) {
                String uniform = name.getElement(i, Form.UNIFORM);
                Optional<RecordComponent> component = Arrays.stream(holder.getRecordComponents())
                        .filter(candidate -> candidate.getName().equalsIgnoreCase(uniform))
                        .findFirst();
                if (component.isEmpty()) {
                    return unknown(element, holder);
                }
                type = ResolvableType.forType(component.get().getGenericType());
            } else if (i > 0
                    && name.isNumericIndex(i - 1)
                    && KEY.matcher(shape(name.chop(i - 1))).matches()) {
                return "write %s:%s, with no space after the colon".formatted(element, value);
            } else {
                return "'%s' takes %s, not settings under it"
                                .formatted(name.chop(i), holder == List.class ? "one value or a list" : "one value")
                        + (holder == String.class ? ". In YAML, put quotes around a text with braces" : "");
            }
        }
        if (value.toString().matches("\\s*[^\\[$].*,.*")
                && KEY.matcher(shape(name)).matches()) {
            return "'" + value + "' joins several keys. To count each combination apart, write a list: [" + value + "]";
        }
        Class<?> target = type.toClass();
        if (target == PolicyProperties.class
                || (!value.toString().isEmpty()
                        && impliedSetting(name) == null
                        && (target.isRecord() || target == Map.class))) {
            return target == Map.class ? BY_NAME : "this takes settings: " + settings(target);
        }
        return null;
    }

    private static String unknown(String element, Class<?> holder) {
        if (Character.isDigit(element.charAt(0))) {
            return "a setting is expected here, not a number or a list. Inside { }, a rate with a comma needs quotes: \"25,000/day\"";
        }
        String move = holder == PolicyProperties.class ? "move it under 'limits' if it is one, or " : "";
        return "there is no setting '%s'. %s it to one of: %s"
                .formatted(element, StringUtils.capitalize(move + "correct"), settings(holder));
    }

    private static String settings(Class<?> holder) {
        return Arrays.stream(holder.getRecordComponents())
                .map(component -> DataObjectPropertyName.toDashedForm(component.getName()))
                .collect(joining(", "));
    }
}
