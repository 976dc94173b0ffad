package dev.ratelimit.spring.internal.config;

import static java.util.stream.Collectors.joining;

import dev.ratelimit.Policy;
import java.time.Duration;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.convert.ApplicationConversionService;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.core.convert.ConversionService;
import org.springframework.util.Assert;
import org.springframework.util.ClassUtils;
import org.springframework.util.unit.DataSize;

/** Converts values as people type them. */
final class TypedValues {

    private static final Pattern WHOLE = Pattern.compile("-?\\d{1,18}|[1-9]\\d{0,2}([,_' ]\\d{3}){1,5}");

    private static final Pattern SCALED = Pattern.compile("(\\d{1,12}) ?(k|m|million)", Pattern.CASE_INSENSITIVE);

    private static final Pattern LONG_DURATION = Pattern.compile("(?i)(\\d{1,9}) ?(?:d|days?|(w|wks?|weeks?))");

    private TypedValues() {}

    @SuppressWarnings("NullAway") // A converter may return null, for a value that is not set.
    static ConversionService conversions() {
        ApplicationConversionService service = new ApplicationConversionService();
        service.addConverter(String.class, Long.class, text -> text.isBlank() ? null : whole(text));
        service.addConverter(Double.class, Long.class, number -> {
            throw new IllegalArgumentException(
                    "a number with a point is ambiguous. Write a whole number, such as 1000");
        });
        service.addConverter(String.class, ZoneId.class, text -> text.isBlank() ? null : zone(text.strip()));
        service.addConverter(String.class, Duration.class, TypedValues::duration);
        service.addConverter(String.class, DataSize.class, TypedValues::size);
        return service;
    }

    /** How to write a value of a type, or null where the converter's own message says so. */
    static @Nullable String adviceFor(Class<?> type) {
        if (type.isEnum()) {
            return Arrays.stream(type.getEnumConstants())
                    .map(constant -> Policy.normalizeName(constant.toString()))
                    .collect(joining(", ", "use one of ", ""));
        }
        if (type == ZoneId.class) {
            return "write a time zone, such as UTC, Europe/Berlin or +02:00";
        }
        return ClassUtils.resolvePrimitiveIfNecessary(type) == Boolean.class ? "write true or false" : null;
    }

    static long whole(String text) {
        Matcher scaled = SCALED.matcher(text.strip());
        if (scaled.matches()) {
            return Long.parseLong(scaled.group(1)) * (scaled.group(2).equalsIgnoreCase("k") ? 1_000 : 1_000_000);
        }
        if (!WHOLE.matcher(text.strip()).matches()) {
            throw new IllegalArgumentException("write a whole number, such as 1000, 1,000 or 10k");
        }
        return Long.parseLong(text.replaceAll("[,_'\\s]", ""));
    }

    private static ZoneId zone(String text) {
        String id = text.replace(' ', '_');
        return ZoneId.of(ZoneId.getAvailableZoneIds().stream()
                .filter(id::equalsIgnoreCase)
                .findFirst()
                .orElse(id));
    }

    static Duration duration(String text) {
        try {
            return DurationStyle.detectAndParse(
                    text.replaceAll("\\s", "").replaceFirst("(?i)(?<=\\d)(s|m|h)(ec|econd|in|inute|r|our)s?$", "$1"));
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException("write a whole number and ms, s, min or h, such as 300ms");
        }
    }

    /** A duration that may be days or weeks. It must have a unit, since a bare number would be read as milliseconds. */
    static Duration longDuration(String text) {
        Matcher parts = LONG_DURATION.matcher(text.strip());
        try {
            if (parts.matches()) {
                return Duration.ofDays(Long.parseLong(parts.group(1)) * (parts.group(2) == null ? 1 : 7));
            }
            // "1M" is in use for a month as well.
            Assert.isTrue(text.length() < 40 && !text.strip().matches("[-+\\d\\s]*M?"), "ambiguous");
            return duration(text);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException("write a whole number and s, min, h, d or w, such as 90min or 7d", e);
        }
    }

    private static DataSize size(String text) {
        try {
            return DataSize.parse(
                    text.replaceAll("\\s", "").toUpperCase(Locale.ROOT).replaceFirst("([KMG])(IB|I)?$", "$1B"));
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException("write a whole number and MB or GB, such as 64MB");
        }
    }
}
