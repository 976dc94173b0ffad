package dev.ratelimit.spring.internal.config;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Allowance;
import dev.ratelimit.Caller;
import dev.ratelimit.OverrideChange;
import dev.ratelimit.Policy;
import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.PolicyRule;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;
import org.springframework.util.StringUtils;

/** An override, a top-up or a ban as a person types it. The numbers are spelled as in YAML. */
public record OverrideRequest(
        @Nullable String limit,
        @Nullable String rate,
        @Nullable String burst,
        @Nullable String concurrent,
        @Nullable String overage,
        @Nullable String extra,
        @Nullable String ban,
        @Nullable String duration,
        @Nullable String note) {

    /**
     * Reads it.
     *
     * @param limits those of the policy that count such a caller
     * @throws IllegalArgumentException with a message that names the field
     */
    public OverrideChange toChange(PolicyRule policy, List<LimitRule> limits, Caller caller) {
        boolean hasNumbers = Stream.of(rate, burst, concurrent, overage).anyMatch(text -> text != null);
        OverrideChange change;
        if (ban != null && read("ban", ban, OverrideRequest::isTrue)) {
            Assert.isTrue(
                    !hasNumbers && extra == null && limit == null,
                    "A ban covers the whole policy, and takes only 'duration' and 'note'");
            change = OverrideChange.ban(policy.allLimits().get(0).policy(), caller);
        } else if (extra != null) {
            Assert.isTrue(
                    !hasNumbers,
                    "'extra' cannot be combined with other numbers. Make two changes, one after the other");
            LimitRule quota = choose(policy, limits, kind -> kind == Algorithm.QUOTA);
            change = OverrideChange.extra(
                    quota.policy(), caller, quota.limit().name(), read("extra", extra, TypedValues::whole));
        } else {
            Assert.isTrue(hasNumbers, "Say what to change: 'rate', 'burst', 'concurrent', 'extra' or 'ban'");
            LimitRule chosen = choose(policy, limits, kind -> (kind == Algorithm.CONCURRENCY) == (concurrent != null));
            change = OverrideChange.numbers(
                    chosen.policy(), caller, chosen.limit().name(), numbers());
        }
        // A blank duration is a mistake like any other: it must not make a ban last for ever.
        change = duration == null ? change : read("duration", duration, TypedValues::longDuration, change::lasting);
        return note == null ? change : change.note(note);
    }

    private LimitRule choose(PolicyRule policy, List<LimitRule> limits, Predicate<Algorithm> suits) {
        List<String> names = limits.stream().map(rule -> rule.limit().name()).toList();
        Assert.notEmpty(limits, "No limit of the policy counts this kind of caller, so it can only be banned");
        if (limit == null) {
            List<LimitRule> suitable = limits.size() == 1
                    ? limits
                    : limits.stream()
                            .filter(rule -> suits.test(rule.limit().algorithm()))
                            .toList();
            Assert.isTrue(suitable.size() == 1, "Say which 'limit' to change: one of " + names);
            return suitable.get(0);
        }
        int index = names.indexOf(Policy.normalizeName(limit));
        Assert.isTrue(
                index >= 0,
                () -> "The policy '%s' has no limit '%s' for this kind of caller. It has %s"
                        .formatted(policy.name(), StringUtils.truncate(limit), names));
        return limits.get(index);
    }

    private Allowance numbers() {
        if (concurrent != null) {
            Assert.isTrue(
                    rate == null && burst == null && overage == null, "'concurrent' takes no rate, burst or overage");
            return read("concurrent", concurrent, LimitCompiler::slots);
        }
        if (rate == null) {
            Assert.isTrue(burst != null && overage == null, "'overage' needs a 'rate' beside it");
            return read("burst", String.valueOf(burst), TypedValues::whole, Allowance::burst);
        }
        Allowance numbers = read("rate", rate, Allowance::of);
        numbers = burst == null ? numbers : read("burst", burst, TypedValues::whole, numbers::withBurst);
        return overage == null ? numbers : read("overage", overage, LimitCompiler::overage, numbers::withOverage);
    }

    private static boolean isTrue(String text) {
        Assert.isTrue(text.equalsIgnoreCase("true") || text.equalsIgnoreCase("false"), "write true or false");
        return Boolean.parseBoolean(text);
    }

    private static <V, T> T read(String field, String text, Function<String, V> parser, Function<V, T> use) {
        return read(field, text, parser.andThen(use));
    }

    private static <T> T read(String field, String text, Function<String, T> parser) {
        try {
            return parser.apply(text.strip());
        } catch (IllegalArgumentException e) {
            String reason = String.valueOf(e.getMessage());
            // A rate's own message quotes it.
            throw new IllegalArgumentException(
                    field.equals("rate")
                            ? reason
                            : "'%s' cannot be '%s': %s".formatted(field, StringUtils.truncate(text), reason),
                    e);
        }
    }
}
