package dev.ratelimit.spring.internal.policy;

import dev.ratelimit.Rate;
import dev.ratelimit.Usage;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** What can stand in braces in a template. */
enum Placeholder {
    LIMIT,
    REMAINING,
    USED,
    COST,
    NAME,
    MESSAGE,
    RESET,
    WAIT,
    PERIOD;

    /** The ways to write a time. */
    enum Form {
        /** {@code 2 seconds}, for a bare time in a sentence. */
        WORDS,
        SECONDS,
        DECIMAL,
        MILLIS,
        DURATION,
        EPOCH,
        ISO
    }

    boolean isTime() {
        return compareTo(RESET) >= 0;
    }

    boolean takes(Form form) {
        return isTime() && form != Form.WORDS && (this != PERIOD || form.compareTo(Form.EPOCH) < 0);
    }

    /** Returns a number or a text, or null if the figure is not known. */
    @Nullable
    Object value(Figures figures, Form form) {
        Usage usage = figures.usage();
        return switch (this) {
            case LIMIT -> boxed(usage.size());
            case REMAINING -> boxed(figures.remaining());
            case USED -> boxed(usage.used());
            case COST -> usage.cost();
            case NAME -> figures.name();
            case MESSAGE -> figures.message();
            case RESET -> time(usage.resetAfter(), figures, form);
            case WAIT -> time(figures.retryAfter(), figures, form);
            case PERIOD -> time(usage.rate().flatMap(Rate::period), figures, form);
        };
    }

    private static @Nullable Long boxed(OptionalLong number) {
        return number.isPresent() ? number.getAsLong() : null;
    }

    private static @Nullable Object time(Optional<Duration> known, Figures figures, Form form) {
        if (known.isEmpty()) {
            return null;
        }
        Duration time = known.get();
        long seconds = Figures.seconds(time);
        return switch (form) {
            case WORDS -> seconds + (seconds == 1 ? " second" : " seconds");
            case SECONDS -> seconds;
            case DECIMAL -> BigDecimal.valueOf(time.toMillis(), 3);
            case MILLIS -> time.toMillis();
            case DURATION ->
                (seconds >= 3600 ? seconds / 3600 + "h" : "") + (seconds >= 60 ? seconds / 60 % 60 + "m" : "")
                        + seconds % 60 + "s";
            case EPOCH -> figures.epochSecondAfter(time);
            case ISO -> Instant.ofEpochSecond(figures.epochSecondAfter(time)).toString();
        };
    }
}
