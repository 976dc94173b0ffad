package dev.ratelimit.spring.internal.config;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.Allowance;
import dev.ratelimit.Limit;
import dev.ratelimit.Rate;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.util.Assert;
import org.springframework.util.StringUtils;

/** Builds the core limit that a limit's properties describe. */
final class LimitCompiler {

    private static final Pattern PERCENT = Pattern.compile("(\\d{1,3}) ?%?");

    private LimitCompiler() {}

    /** Sets the algorithm and all numbers. */
    static Limit.Builder start(ConfigLocation location, String name, LimitProperties properties) {
        Limit.Builder builder = rateOrSlots(location, name, properties);
        Optional.ofNullable(properties.algorithm())
                .ifPresent(algorithm -> location.at("algorithm").read(() -> builder.algorithm(algorithm)));
        Optional.ofNullable(properties.zone()).ifPresent(builder::zone);
        Optional.ofNullable(properties.burst())
                .ifPresent(burst -> location.at("burst").read(() -> builder.burst(burst)));
        Optional.ofNullable(properties.lease())
                .ifPresent(lease -> location.at("lease").read(() -> builder.lease(lease)));
        Optional.ofNullable(properties.unit())
                .filter(StringUtils::hasText)
                .ifPresent(unit -> location.at("unit").read(() -> builder.unit(unit)));
        Optional.ofNullable(properties.overage())
                .ifPresent(text -> location.at("overage").read(() -> builder.overage(overage(text))));
        properties.thresholds().forEach(text -> location.at("thresholds").read(() -> builder.threshold(percent(text))));
        properties
                .plans()
                .forEach((plan, numbers) ->
                        location.at("plans." + plan).read(() -> builder.plan(plan, allowance(numbers, properties))));
        return builder;
    }

    private static Limit.Builder rateOrSlots(ConfigLocation location, String name, LimitProperties properties) {
        String rate = properties.rate();
        Long slots = properties.concurrent();
        if (slots != null) {
            if (StringUtils.hasText(rate)) {
                throw location.mistake("a limit has either a rate or 'concurrent'. Use a separate limit for each");
            }
            return location.read(() -> Limit.concurrent(name, slots));
        }
        if (rate == null || rate.isBlank()) {
            throw location.at("rate").mistake("the limit has no rate. Add one, such as 100/min");
        }
        location.at("rate").read(() -> Rate.parse(rate));
        return location.read(() -> Limit.builder(name, rate));
    }

    private static Allowance allowance(LimitProperties.Plan plan, LimitProperties limit) {
        if (limit.concurrent() != null) {
            // A plan that is written as one value is bound as its rate.
            String slots = requireNonNullElse(plan.concurrent(), requireNonNullElse(plan.rate(), ""));
            Assert.isTrue(
                    plan.burst() == null && plan.overage() == null && !slots.contains("/"),
                    "this limit counts requests at once, so give the plan a number or 'unlimited'");
            return slots(slots);
        }
        Assert.isNull(
                plan.concurrent(),
                "this limit has a rate, so a plan cannot have 'concurrent'. Use a separate limit for it");
        String rate = requireNonNullElse(plan.rate(), requireNonNull(limit.rate()));
        if (rate.matches("\\d*")) {
            throw new IllegalArgumentException(
                    "write a count and a period, such as 1000/min. Inside { }, a rate with a comma"
                            + " needs quotes, and a name needs a space after its colon");
        }
        Allowance allowance = Allowance.of(rate);
        Long burst = plan.burst();
        String overage = plan.overage();
        allowance = burst == null ? allowance : allowance.withBurst(burst);
        return overage == null ? allowance : allowance.withOverage(overage(overage));
    }

    static Allowance slots(String text) {
        return text.equalsIgnoreCase("unlimited") ? Allowance.UNLIMITED : Allowance.concurrent(TypedValues.whole(text));
    }

    static long overage(String text) {
        return switch (text.toLowerCase(Locale.ROOT)) {
            case "allow", "allowed", "unlimited", "true" -> Allowance.ANY_OVERAGE;
            case "deny", "none", "false" -> 0;
            default -> {
                Assert.isTrue(text.matches("\\d.*"), "write allow, deny, or the most that may be used past the quota");
                yield TypedValues.whole(text);
            }
        };
    }

    private static int percent(String text) {
        Matcher percent = PERCENT.matcher(text.strip());
        if (!percent.matches()) {
            throw new IllegalArgumentException("'" + text + "' is not a whole percentage. Write one such as 80%");
        }
        return Integer.parseInt(percent.group(1));
    }
}
