package dev.ratelimit.internal;

import java.time.DayOfWeek;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import java.time.temporal.TemporalAdjusters;
import java.time.zone.ZoneOffsetTransition;
import java.util.Objects;
import java.util.function.LongUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The hours, days, weeks or months of a time zone: the calendar's, whose weeks start on Monday, or those that run from
 * an anchor. Thread-safe.
 */
public final class Periods {

    private static final long HOUR = 3_600_000;

    /** A period and its neighbours, as epoch milliseconds. The period runs from {@code start} until {@code end}. */
    public record Bounds(long previousStart, long start, long end, long nextEnd) {}

    private static final Bounds NONE = new Bounds(0, 0, 0, 0);

    private final ChronoUnit unit;
    private final ZoneId zone;
    private final @Nullable ZonedDateTime anchor;

    /** How many units a period lasts. */
    private final long length;

    private volatile Bounds latest = NONE;

    public Periods(ChronoUnit unit, ZoneId zone) {
        this(unit, zone, null, 1);
    }

    private Periods(ChronoUnit unit, ZoneId zone, @Nullable ZonedDateTime anchor, long length) {
        this.unit = unit;
        this.zone = zone;
        this.anchor = anchor;
        this.length = length;
    }

    /** Periods that renew at the anchor's local time, before it and after. The 31st is a shorter month's last day. */
    public static Periods anchored(ChronoUnit unit, ZonedDateTime anchor) {
        return new Periods(unit, anchor.getZone(), anchor, 1);
    }

    /** Periods of one length in milliseconds, of which one ends at the given time. */
    public static Periods endingAt(long end, long length) {
        return new Periods(
                ChronoUnit.MILLIS, ZoneOffset.UTC, Instant.ofEpochMilli(end).atZone(ZoneOffset.UTC), length);
    }

    /** Tells whether these are a caller's own periods, which release 0.1.0 knows nothing of. */
    public boolean isAnchored() {
        return anchor != null && unit != ChronoUnit.MILLIS;
    }

    public Bounds around(long time) {
        Bounds bounds = latest;
        if (time < bounds.start() || time >= bounds.end()) {
            bounds = anchor == null ? onCalendar(time) : fromAnchor(anchor, time);
            latest = bounds;
        }
        return bounds;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Periods that
                && unit == that.unit
                && zone.equals(that.zone)
                && Objects.equals(anchor, that.anchor)
                && length == that.length;
    }

    @Override
    public int hashCode() {
        return Objects.hash(unit, zone, anchor, length);
    }

    private Bounds fromAnchor(ZonedDateTime anchor, long time) {
        // Each boundary is counted from the anchor itself, so that a short month does not shorten those after it.
        LongUnaryOperator boundary =
                index -> anchor.plus(index * length, unit).toInstant().toEpochMilli();
        long index = unit.between(anchor, Instant.ofEpochMilli(time).atZone(zone)) / length;
        long start = boundary.applyAsLong(index);
        while (start > time) {
            start = boundary.applyAsLong(--index);
        }
        long end = boundary.applyAsLong(index + 1);
        while (end <= time) {
            start = end;
            end = boundary.applyAsLong(++index + 1);
        }
        return new Bounds(boundary.applyAsLong(index - 1), start, end, boundary.applyAsLong(index + 2));
    }

    private Bounds onCalendar(long time) {
        long start = start(time);
        long end = end(time);
        return new Bounds(start(start - 1), start, end, end(end));
    }

    private long start(long time) {
        if (unit != ChronoUnit.HOURS) {
            return midnight(firstDay(time));
        }
        // Some zones change their clocks by half an hour, which cuts an hour short.
        ZoneOffsetTransition change = zone.getRules().previousTransition(Instant.ofEpochMilli(time + 1));
        long hour = fullHour(time);
        return change == null ? hour : Math.max(hour, change.toEpochSecond() * 1000);
    }

    private long end(long time) {
        if (unit != ChronoUnit.HOURS) {
            return midnight(firstDay(time).plus(1, unit));
        }
        ZoneOffsetTransition change = zone.getRules().nextTransition(Instant.ofEpochMilli(time));
        long hour = fullHour(time) + HOUR;
        return change == null ? hour : Math.min(hour, change.toEpochSecond() * 1000);
    }

    private long fullHour(long time) {
        long offset = zone.getRules().getOffset(Instant.ofEpochMilli(time)).getTotalSeconds() * 1000L;
        return time - Math.floorMod(time + offset, HOUR);
    }

    private LocalDate firstDay(long time) {
        LocalDate day = LocalDate.ofInstant(Instant.ofEpochMilli(time), zone);
        return switch (unit) {
            case WEEKS -> day.with(TemporalAdjusters.previousOrSame(DayOfWeek.MONDAY));
            case MONTHS -> day.withDayOfMonth(1);
            default -> day;
        };
    }

    private long midnight(LocalDate day) {
        return day.atStartOfDay(zone).toInstant().toEpochMilli();
    }
}
