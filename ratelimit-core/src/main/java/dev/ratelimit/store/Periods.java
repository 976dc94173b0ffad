package dev.ratelimit.store;

import java.time.DayOfWeek;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.time.temporal.TemporalAdjusters;
import java.time.zone.ZoneOffsetTransition;

/** The calendar hours, days, weeks (from Monday) or months of a time zone. Thread-safe. */
public final class Periods {

    private static final long HOUR = 3_600_000;

    /** A period and its neighbours, as epoch milliseconds. The period runs from {@code start} until {@code end}. */
    public record Bounds(long previousStart, long start, long end, long nextEnd) {}

    private final ChronoUnit unit;
    private final ZoneId zone;
    private volatile Bounds latest = new Bounds(0, 0, 0, 0);

    public Periods(ChronoUnit unit, ZoneId zone) {
        this.unit = unit;
        this.zone = zone;
    }

    public Bounds around(long time) {
        Bounds bounds = latest;
        if (time < bounds.start() || time >= bounds.end()) {
            long start = start(time);
            long end = end(time);
            bounds = new Bounds(start(start - 1), start, end, end(end));
            latest = bounds;
        }
        return bounds;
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
