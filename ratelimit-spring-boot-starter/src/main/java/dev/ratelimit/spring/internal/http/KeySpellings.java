package dev.ratelimit.spring.internal.http;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.spring.internal.policy.InvalidRequestException;
import dev.ratelimit.spring.internal.policy.Source;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.regex.Pattern;
import org.springframework.core.convert.ConversionException;
import org.springframework.core.convert.ConversionService;
import org.springframework.core.convert.TypeDescriptor;
import org.springframework.util.NumberUtils;

/** Makes one key of the spellings that an application takes for one value. */
final class KeySpellings {

    /** Reading a decimal number takes more than linear time. */
    private static final int MAX_CONVERTED = 400;

    private static final Pattern UUID_FORM = Pattern.compile("(\\+?\\p{XDigit}+-){4}\\+?\\p{XDigit}+");

    private static final Pattern COMMA = Pattern.compile(",");

    final HandlerTypes types = new HandlerTypes();

    private final ConversionService conversions;

    KeySpellings(ConversionService conversions) {
        this.conversions = conversions;
    }

    /** A path variable's one spelling. The policy's pattern may name it otherwise than the handler does. */
    String ofVariable(String value, Source source, List<Route> routes, RequestPath path) {
        for (Route route : routes) {
            RequestPath.Form form = path.inDispatcher(route.pattern);
            Map<String, String> variables = form == null ? Map.of() : form.variables(route.pattern);
            String spelling = null;
            for (String name :
                    value.equals(variables.get(source.name())) ? Set.of(source.name()) : variables.keySet()) {
                TypeDescriptor type = value.equals(variables.get(name))
                        ? types.typeOf(route, new Source(Source.Type.PATH, name))
                        : null;
                // Of several variables with this value, one that changes its spelling decides.
                if (type != null && (spelling == null || spelling.equals(value))) {
                    spelling = converted(value, type);
                }
            }
            if (spelling != null) {
                return spelling;
            }
        }
        // A functional route or the backend of a gateway may convert it in any way.
        return guessed(value);
    }

    /** Spring splits a text at its commas where the handler takes a list. */
    static List<String> items(List<String> texts, TypeDescriptor type) {
        return type.isCollection() || type.isArray()
                ? texts.stream()
                        .flatMap(text -> COMMA.splitAsStream(text).map(String::strip))
                        .toList()
                : texts;
    }

    /** A value's one spelling. Only plain values are converted: the converter of an entity would ask the database. */
    String converted(String value, TypeDescriptor bound) {
        TypeDescriptor type = requireNonNullElse(
                bound.isCollection() || bound.isArray() ? bound.getElementTypeDescriptor() : null, bound);
        Class<?> target = type.getObjectType();
        if (CharSequence.class.isAssignableFrom(target)) {
            return value;
        }
        if (Number.class.isAssignableFrom(target)) {
            return number(value, target != Double.class && target != Float.class && target != BigDecimal.class);
        }
        if (value.length() > MAX_CONVERTED
                || !(target.isEnum()
                        || target == Boolean.class
                        || java.time.temporal.Temporal.class.isAssignableFrom(target))) {
            return guessed(value);
        }
        try {
            Object read = conversions.convert(value, TypeDescriptor.valueOf(String.class), type);
            return read instanceof Enum<?> constant
                    ? constant.name()
                    : requireNonNullElse(read, value).toString();
        } catch (ConversionException unreadable) {
            return value;
        }
    }

    /** For a value of unknown type: whatever reads as a whole number or a UUID is taken for one. */
    private static String guessed(String value) {
        String text = value.strip();
        try {
            return text.length() <= 36 && UUID_FORM.matcher(text).matches()
                    ? UUID.fromString(text).toString()
                    : NumberUtils.parseNumber(text, Long.class).toString();
        } catch (IllegalArgumentException neither) {
            return value;
        }
    }

    /** JSON libraries cut a fraction off for a whole number. */
    private static String number(String value, boolean whole) {
        String text = guessed(value);
        if (text.length() > MAX_CONVERTED) {
            throw new InvalidRequestException("A number may have at most " + MAX_CONVERTED + " characters.");
        }
        try {
            BigDecimal number = NumberUtils.parseNumber(text.replaceFirst("(?<=\\d)[dDfF]$", ""), BigDecimal.class)
                    .stripTrailingZeros();
            return Math.abs((long) number.scale()) > MAX_CONVERTED
                    ? number.toString()
                    : whole ? number.toBigInteger().toString() : number.toPlainString();
        } catch (IllegalArgumentException | ArithmeticException unreadable) {
            return value;
        }
    }
}
