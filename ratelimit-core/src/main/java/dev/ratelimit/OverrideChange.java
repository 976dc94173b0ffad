package dev.ratelimit;

import dev.ratelimit.internal.SharedTable;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;

/**
 * What to change for one caller, for {@link Overrides#set}. Immutable. It is checked as it is built: each method throws
 * an {@link IllegalArgumentException} that names what is wrong.
 */
public final class OverrideChange {
    private static final int MAX_NOTE_LENGTH = 500;
    private static final Duration LONGEST = Duration.ofDays(3660);

    final OverrideEntry.Type type;
    final Policy policy;
    final Caller caller;

    /** Empty for a ban. */
    final String limit;

    final @Nullable Allowance numbers;
    final long extra;
    final String note;
    private final @Nullable Duration duration;

    private OverrideChange(
            OverrideEntry.Type type,
            Policy policy,
            Caller caller,
            String limit,
            @Nullable Allowance numbers,
            long extra,
            @Nullable Duration duration,
            String note) {
        this.type = type;
        this.policy = policy;
        this.caller = caller;
        this.limit = limit;
        this.numbers = numbers;
        this.extra = extra;
        this.duration = duration;
        this.note = note;
    }

    /**
     * Gives a caller other numbers for one limit, in place of an earlier override of that limit. They win over its
     * plan's and its {@linkplain Caller#withAllowance own}, and keep a burst or an overage that those state.
     */
    public static OverrideChange numbers(Policy policy, Caller caller, String limit, Allowance numbers) {
        CompiledLimit standard = policy.compiled(Names.normalize(limit));
        checkFit(standard, numbers, caller.sharesUsageWith(Caller.EVERYONE));
        return new OverrideChange(
                OverrideEntry.Type.NUMBERS, policy, caller, standard.limit.name(), numbers, 0, null, "");
    }

    /** Adds to a caller's quota until it next renews. Top-ups add up. */
    public static OverrideChange extra(Policy policy, Caller caller, String limit, long extra) {
        CompiledLimit standard = policy.compiled(Names.normalize(limit));
        checkFit(standard, null, caller.sharesUsageWith(Caller.EVERYONE));
        if (extra < 1 || extra > Rate.MAX_COUNT) {
            throw new IllegalArgumentException("'extra' must be from 1 to 1,000,000,000,000, not " + extra);
        }
        return new OverrideChange(
                OverrideEntry.Type.EXTRA, policy, caller, standard.limit.name(), null, extra, null, "");
    }

    /** Refuses a caller on every limit of a policy, also where it is one part of a combined key. */
    public static OverrideChange ban(Policy policy, Caller caller) {
        return new OverrideChange(OverrideEntry.Type.BAN, policy, caller, "", null, 0, null, "");
    }

    static OverrideChange banByRule(BanTrigger trigger, Caller caller) {
        String note = "Reached " + trigger.after();
        return new OverrideChange(
                OverrideEntry.Type.BAN_BY_RULE, trigger.policy(), caller, "", null, 0, trigger.duration(), note);
    }

    /** This change for a time, from 1 s to ten years. Without one it lasts until it is removed. A top-up takes none. */
    public OverrideChange lasting(Duration duration) {
        if (type == OverrideEntry.Type.EXTRA) {
            throw new IllegalArgumentException("'extra' lasts until the quota renews. Remove the duration");
        }
        checkDuration(duration);
        return new OverrideChange(type, policy, caller, limit, numbers, extra, duration, note);
    }

    /** This change with a reason of up to 500 characters. It is stored as it is, and never shown to the caller. */
    public OverrideChange note(String note) {
        String text = note.strip();
        if (text.length() > MAX_NOTE_LENGTH) {
            throw new IllegalArgumentException(
                    "A note has at most " + MAX_NOTE_LENGTH + " characters, not " + text.length());
        }
        return new OverrideChange(type, policy, caller, limit, numbers, extra, duration, text);
    }

    static void checkDuration(Duration duration) {
        if (duration.compareTo(Duration.ofSeconds(1)) < 0 || duration.compareTo(LONGEST) > 0) {
            throw new IllegalArgumentException("the duration must be from 1s to ten years, not " + duration);
        }
    }

    /** With no numbers, it checks a top-up. */
    static void checkFit(CompiledLimit standard, @Nullable Allowance numbers, boolean forEveryone) {
        Limit limit = standard.limit;
        try {
            if (limit.global() && !forEveryone) {
                throw new IllegalArgumentException(
                        "it counts all callers together. Change it for the caller global/all");
            }
            if (numbers != null) {
                limit.resolve(numbers);
            } else if (limit.algorithm() != Algorithm.QUOTA) {
                throw new IllegalArgumentException(
                        "only a quota takes 'extra'. Give the caller a higher rate for a duration instead");
            }
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException("The limit '" + limit.name() + "': " + e.getMessage(), e);
        }
    }

    long periodEnd(long now) {
        return policy.compiled(limit).periods(caller.anchor).around(now).end();
    }

    long expiry(long now) {
        if (type == OverrideEntry.Type.EXTRA) {
            ChronoUnit unit = policy.limit(limit).rate().unit();
            // A change of the clocks can lengthen a period.
            Duration longest = (unit == ChronoUnit.MONTHS ? Duration.ofDays(31) : unit.getDuration()).plusHours(2);
            return now + longest.toMillis();
        }
        return duration == null ? SharedTable.NEVER : now + duration.toMillis();
    }
}
