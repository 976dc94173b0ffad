package dev.ratelimit.spring.internal.http;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.spring.internal.policy.InvalidRequestException;
import dev.ratelimit.spring.internal.policy.Source;
import java.lang.annotation.Annotation;
import java.math.BigDecimal;
import java.text.Normalizer;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeanUtils;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.core.MethodParameter;
import org.springframework.core.ParameterNameDiscoverer;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.MergedAnnotation;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.core.convert.ConversionException;
import org.springframework.core.convert.ConversionService;
import org.springframework.core.convert.TypeDescriptor;
import org.springframework.util.NumberUtils;
import org.springframework.util.ReflectionUtils;
import org.springframework.util.StringUtils;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestParam;

/** Makes one key of the spellings that an application takes for one value. */
public final class KeySpellings {

    /** Normalizing can make a text 18 times as long, and takes more than linear time, so only this much of it is. */
    private static final int MAX_NORMALIZED = 256;

    /** Reading a decimal number takes more than linear time. */
    private static final int MAX_CONVERTED = 400;

    private static final Pattern UUID_FORM = Pattern.compile("(\\+?\\p{XDigit}+-){4}\\+?\\p{XDigit}+");
    private static final Pattern FINAL_SIGMA = Pattern.compile("(?<=\\p{L})Σ(?!\\p{L})");
    private static final Pattern COMMA = Pattern.compile(",");
    private static final ParameterNameDiscoverer NAMES = new DefaultParameterNameDiscoverer();

    private record Field(Route route, Source source) {}

    private final ConversionService conversions;
    private final Map<Field, Optional<TypeDescriptor>> types = new ConcurrentHashMap<>();

    KeySpellings(ConversionService conversions) {
        this.conversions = conversions;
    }

    /**
     * Folds a parameter, so that spellings that a sign-in may take for one name become one key. Folding too much only
     * makes two names share a limit, so accents and invisible characters go as well: many databases ignore them.
     */
    public static String fold(String value) {
        String kept = visible(value);
        int start = 0;
        int end = kept.length();
        while (start < end && Character.isSpaceChar(kept.charAt(start))) {
            start++;
        }
        while (end > start && Character.isSpaceChar(kept.charAt(end - 1))) {
            end--;
        }
        int split = Math.min(end, start + MAX_NORMALIZED);
        String upper = visible(Normalizer.normalize(kept.substring(start, split), Normalizer.Form.NFKD)
                .toUpperCase(Locale.ROOT));
        // The JDK takes quadratic time to find the sigmas that end a word.
        String sigmas = upper.indexOf('Σ') < 0
                ? upper
                : FINAL_SIGMA.matcher(upper).replaceAll("ς").replace('Σ', 'σ');
        StringBuilder folded = new StringBuilder(sigmas.toLowerCase(Locale.ROOT));
        for (int i = split; i < end; i++) {
            folded.append(Character.toLowerCase(kept.charAt(i)));
        }
        return folded.toString().strip();
    }

    /** A path variable's one spelling. The policy's pattern may name it otherwise than the handler does. */
    String ofVariable(String value, Source source, List<Route> routes, RequestPath path) {
        for (Route route : routes) {
            RequestPath.Form form = path.inDispatcher(route.pattern);
            Map<String, String> variables = form == null ? Map.of() : form.variables(route.pattern);
            String spelling = null;
            for (String name :
                    value.equals(variables.get(source.name())) ? Set.of(source.name()) : variables.keySet()) {
                TypeDescriptor type =
                        value.equals(variables.get(name)) ? typeOf(route, new Source(Source.Type.PATH, name)) : null;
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

    /** The type that a handler reads a header or a parameter as; null if none is known to. */
    @Nullable
    TypeDescriptor typeOf(List<Route> routes, Source source) {
        for (Route route : routes) {
            TypeDescriptor type = typeOf(route, source);
            if (type != null) {
                return type;
            }
        }
        return null;
    }

    private @Nullable TypeDescriptor typeOf(Route route, Source source) {
        return types.computeIfAbsent(
                        new Field(route, source),
                        field -> Arrays.stream(route.mapping.handler().getMethodParameters())
                                .map(parameter -> boundType(parameter.nestedIfOptional(), source))
                                .filter(Objects::nonNull)
                                .findFirst())
                .orElse(null);
    }

    /** The type of the argument, or of the argument's field, that Spring binds the source to. */
    private static @Nullable TypeDescriptor boundType(MethodParameter original, Source source) {
        MethodParameter parameter = original.clone();
        parameter.initParameterNameDiscovery(NAMES);
        Class<? extends Annotation> binding = source.type() == Source.Type.PATH
                ? PathVariable.class
                : source.type() == Source.Type.HEADER ? RequestHeader.class : RequestParam.class;
        MergedAnnotation<?> annotation =
                MergedAnnotations.from(parameter.getParameterAnnotations()).get(binding);
        String name = annotation.isPresent() && !annotation.getString("name").isEmpty()
                ? annotation.getString("name")
                : parameter.getParameterName();
        boolean simple = BeanUtils.isSimpleProperty(parameter.getNestedParameterType());
        if (annotation.isPresent() || (simple && binding == RequestParam.class)) {
            return source.name().equalsIgnoreCase(name) ? new TypeDescriptor(parameter) : null;
        }
        ResolvableType type = ResolvableType.forMethodParameter(parameter);
        TypeDescriptor found = null;
        for (String step : StringUtils.delimitedListToStringArray(source.name(), ".")) {
            // Such as a Mono, an HttpEntity or a list of the body's type.
            java.lang.reflect.Field field =
                    ReflectionUtils.findField((type.hasGenerics() ? type.getGeneric() : type).toClass(), step);
            if (simple || field == null || binding == RequestHeader.class) {
                return null;
            }
            type = ResolvableType.forField(field);
            found = new TypeDescriptor(field);
        }
        return found;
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

    private static String visible(String text) {
        StringBuilder kept = new StringBuilder(Math.min(text.length(), MAX_NORMALIZED));
        text.codePoints()
                .filter(c -> !Character.isISOControl(c)
                        && (c < 0x300 || c > 0x36F)
                        && Character.getType(c) != Character.FORMAT)
                .forEach(kept::appendCodePoint);
        return kept.toString();
    }
}
