package dev.ratelimit.spring.config;

import java.time.DateTimeException;
import java.time.Duration;
import java.time.ZoneId;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.springframework.boot.convert.ApplicationConversionService;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.core.convert.ConversionService;
import org.springframework.util.unit.DataSize;

/** Converts values as people type them. */
final class TypedValues {

    private static final Pattern WHOLE = Pattern.compile("-?\\d{1,18}|[1-9]\\d{0,2}([,_' ]\\d{3}){1,5}");

    private TypedValues() {}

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
        service.addConverter(String.class, LimitProperties.Plan.class, rate -> new LimitProperties.Plan(rate, null));
        service.addConverter(
                Integer.class, LimitProperties.Plan.class, rate -> new LimitProperties.Plan(rate.toString(), null));
        service.addConverter(String.class, LimitProperties.class, TypedValues::limit);
        service.addConverter(Integer.class, LimitProperties.class, rate -> limit(rate.toString()));
        return service;
    }

    private static long whole(String text) {
        if (!WHOLE.matcher(text.strip()).matches()) {
            throw new IllegalArgumentException("write a whole number, such as 1000 or 1,000");
        }
        return Long.parseLong(text.replaceAll("[,_'\\s]", ""));
    }

    private static ZoneId zone(String text) {
        String id = text.replace(' ', '_');
        try {
            return ZoneId.of(ZoneId.getAvailableZoneIds().stream()
                    .filter(id::equalsIgnoreCase)
                    .findFirst()
                    .orElse(id));
        } catch (DateTimeException e) {
            throw new IllegalArgumentException("write a time zone, such as UTC, Europe/Berlin or +02:00");
        }
    }

    private static Duration duration(String text) {
        try {
            return DurationStyle.detectAndParse(text.replaceAll("\\s", ""));
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException("write a whole number and ms or s, such as 300ms");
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

    private static LimitProperties limit(String rate) {
        return new LimitProperties(
                rate,
                null,
                null,
                null,
                null,
                List.of(),
                Map.of(),
                null,
                null,
                List.of(),
                null,
                null,
                new LimitProperties.Texts(null, null, null, null));
    }
}
