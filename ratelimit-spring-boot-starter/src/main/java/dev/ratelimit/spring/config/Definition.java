package dev.ratelimit.spring.config;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Allowance;
import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.Rate;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A policy's properties, and the core policies made of them. This part needs no web classes.
 *
 * @param limits null if the policy limits only failed authentications
 * @param failures kept apart, so that a job which spends from the policy is no failed authentication
 */
record Definition(
        String name,
        ConfigLocation place,
        PolicyProperties properties,
        @Nullable Policy limits,
        @Nullable Policy failures) {

    static final String FAILURES = "failed-authentications";

    private static final Pattern PERCENT = Pattern.compile("(\\d{1,3}) ?%?");

    /** Checks and builds. With {@code quotasAllowed} false, the store is memory and nobody has said that it may be. */
    static Definition of(String name, PolicyProperties properties, boolean quotasAllowed) {
        ConfigLocation place = ConfigLocation.POLICIES.at(name);
        LimitProperties failures = properties.failedAuthentications();
        if (properties.limits().isEmpty() && failures == null) {
            throw place.mistake("the policy has no limit. Add one, such as limits.minute: 100/min");
        }
        if (properties.limits().keySet().stream().map(Policy::normalizeName).anyMatch(FAILURES::equals)) {
            throw place.at("limits." + FAILURES).mistake("this belongs beside 'limits', not under it");
        }
        Map<String, Limit> limits = new LinkedHashMap<>();
        properties
                .limits()
                .forEach((limitName, limit) -> limits.put(
                        limitName,
                        limit(place.at("limits." + limitName), limitName, limit, properties, quotasAllowed)));
        return new Definition(
                Policy.normalizeName(name),
                place,
                properties,
                limits.isEmpty() ? null : policy(place, name, properties, limits.values()),
                failures == null
                        ? null
                        : policy(
                                place,
                                name,
                                properties,
                                List.of(limit(place.at(FAILURES), FAILURES, failures, properties, quotasAllowed))));
    }

    private static Policy policy(
            ConfigLocation place, String name, PolicyProperties properties, Collection<Limit> limits) {
        return place.read(() -> {
            Policy.Builder policy = Policy.builder(name)
                    .plans(properties.plans().toArray(String[]::new))
                    .onOutage(properties.onOutage());
            limits.forEach(policy::limit);
            return policy.build();
        });
    }

    private static Limit limit(
            ConfigLocation place,
            String name,
            LimitProperties properties,
            PolicyProperties policy,
            boolean quotasAllowed) {
        String rate = properties.rate();
        if (rate == null || rate.isBlank()) {
            throw place.at("rate").mistake("the limit has no rate. Add one, such as 100/min");
        }
        place.at("rate").read(() -> Rate.parse(rate));
        Limit.Builder builder = place.read(() -> Limit.builder(name, rate))
                .shadow(requireNonNullElse(properties.shadow(), policy.shadow()))
                .refundable(!name.equals(FAILURES)
                        && !requireNonNullElse(properties.refundOn(), policy.refundOn())
                                .isEmpty());
        Optional.ofNullable(properties.algorithm()).ifPresent(builder::algorithm);
        Optional.ofNullable(properties.zone()).ifPresent(builder::zone);
        Optional.ofNullable(properties.burst())
                .ifPresent(burst -> place.at("burst").read(() -> builder.burst(burst)));
        properties.thresholds().forEach(text -> place.at("thresholds").read(() -> builder.threshold(percent(text))));
        properties
                .plans()
                .forEach((plan, numbers) ->
                        place.at("plans." + plan).read(() -> builder.plan(plan, allowance(numbers, rate))));

        Limit limit = place.read(builder::build);
        if (limit.algorithm() == Algorithm.QUOTA && !quotasAllowed) {
            throw place.mistake(
                    "no Redis is configured, so each instance would count this quota for itself and forget it at"
                            + " a restart. Set ratelimit.redis.url, or accept that with ratelimit.store=memory");
        }
        return limit;
    }

    private static Allowance allowance(LimitProperties.Plan plan, String limitRate) {
        String rate = requireNonNullElse(plan.rate(), limitRate);
        if (rate.matches("\\d*")) {
            throw new IllegalArgumentException(
                    "write a count and a period, such as 1000/min. Inside { }, a rate with a comma"
                            + " needs quotes, and a name needs a space after its colon");
        }
        Allowance allowance = Allowance.of(rate);
        Long burst = plan.burst();
        return burst == null ? allowance : allowance.withBurst(burst);
    }

    private static int percent(String text) {
        Matcher percent = PERCENT.matcher(text.strip());
        if (!percent.matches()) {
            throw new IllegalArgumentException("'" + text + "' is not a whole percentage. Write one such as 80%");
        }
        return Integer.parseInt(percent.group(1));
    }
}
