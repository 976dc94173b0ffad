package dev.ratelimit;

import static java.util.Objects.requireNonNullElse;

import java.math.BigDecimal;
import java.text.Normalizer;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads rates as people type them, and refuses those that could mean two things. */
final class RateParser {

    private static final int MAX_LENGTH = 100;

    private static final Pattern RATE = Pattern.compile(
            "(?<count>\\d(?:[\\d,._' ]*\\d)?) ?(?<scale>k|m|million)?(?: ?(?:r|reqs?|requests?|calls?))?"
                    + "(?:(?: ?/ ?| (?:per|every|each|an?|in) )(?<length>\\d+(?:[.,]\\d+)?)? ?(?<unit>[a-z]+)"
                    + "| ?(?<adverb>hourly|daily|weekly|monthly|rps|rpm))",
            Pattern.CASE_INSENSITIVE);
    private static final Pattern WHOLE = Pattern.compile("\\d+(_\\d+)*|[1-9]\\d{0,2}([,' ]\\d{3})+");
    private static final Pattern SCALED = Pattern.compile("\\d+\\.\\d{1,2}");

    private RateParser() {}

    static Rate parse(String text) {
        try {
            if (text.length() > MAX_LENGTH) {
                throw new IllegalArgumentException("it is longer than " + MAX_LENGTH + " characters");
            }
            String plain = Normalizer.normalize(text, Normalizer.Form.NFKC);
            Matcher rate = RATE.matcher(plain.strip().replaceAll("\\s+", " "));
            if (!rate.matches()) {
                throw new IllegalArgumentException("write a count and a period, such as 120/min, 5/15m or 25000/day");
            }
            String length = rate.group("length");
            String unit = requireNonNullElse(rate.group("unit"), rate.group("adverb"));
            return new Rate(
                    count(rate.group("count"), rate.group("scale")), length(length), unit(unit, length != null));
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(Names.quote(text) + " is not a usable rate: " + e.getMessage(), e);
        }
    }

    private static long count(String digits, @Nullable String scale) {
        boolean scaledFraction = scale != null && SCALED.matcher(digits).matches();
        if (!scaledFraction && !WHOLE.matcher(digits).matches()) {
            throw new IllegalArgumentException("the count is ambiguous. Write a whole number, such as 25000 or 25,000;"
                    + " for a fraction, lengthen the period, as in 3/2s");
        }
        int zeros = scale == null ? 0 : scale.equalsIgnoreCase("k") ? 3 : 6;
        return saturated(new BigDecimal(digits.replaceAll("[,_' ]", "")).scaleByPowerOfTen(zeros));
    }

    private static long length(@Nullable String digits) {
        if (digits == null) {
            return 1;
        }
        if (!WHOLE.matcher(digits).matches() || digits.contains(",")) {
            throw new IllegalArgumentException("write the period in plain digits and whole units, such as 90s");
        }
        return saturated(new BigDecimal(digits));
    }

    private static long saturated(BigDecimal number) {
        return number.min(BigDecimal.valueOf(Long.MAX_VALUE)).longValue();
    }

    private static ChronoUnit unit(String word, boolean hasLength) {
        // "15m" is a common spelling of minutes. "/m" and "15M" are in use for months as well.
        if (word.equals("M") || (word.equals("m") && !hasLength)) {
            throw new IllegalArgumentException("'" + word + "' is ambiguous. Write 'min' or 'month'");
        }
        return switch (word.toLowerCase(Locale.ROOT)) {
            case "ms", "milli", "millis", "millisecond", "milliseconds" -> ChronoUnit.MILLIS;
            case "s", "sec", "secs", "second", "seconds", "rps" -> ChronoUnit.SECONDS;
            case "m", "min", "mins", "minute", "minutes", "rpm" -> ChronoUnit.MINUTES;
            case "h", "hr", "hrs", "hour", "hours", "hourly" -> ChronoUnit.HOURS;
            case "d", "day", "days", "daily" -> ChronoUnit.DAYS;
            case "w", "wk", "wks", "week", "weeks", "weekly" -> ChronoUnit.WEEKS;
            case "mo", "mon", "month", "months", "monthly" -> ChronoUnit.MONTHS;
            default ->
                throw new IllegalArgumentException(
                        "the unit '" + word + "' is unknown. Use ms, s, min, h, day, week or month");
        };
    }
}
