package dev.ratelimit.spring.internal.policy;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.Limit;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a request reserves of one unit, and where its final cost comes from.
 *
 * @param byMethod costs by HTTP method, {@code READ} and {@code WRITE}
 * @param sources where the cost is read; none if it is fixed
 * @param fixed the cost where neither gives one; null if none is set, which means 1
 * @param finalCost a response's header or field, or an expression over a method's result
 */
public record Unit(
        String name,
        Map<String, Long> byMethod,
        List<Source> sources,
        @Nullable Long fixed,
        @Nullable Source finalCost) {

    /** The time from admission to the end of the work. */
    public static final String MILLISECONDS = "milliseconds";

    /** The size of the response's body. */
    public static final String RESPONSE_BYTES = "response-bytes";

    /** The units that need no declaration. */
    public static final List<String> BUILT_IN = List.of(Limit.REQUESTS, MILLISECONDS, RESPONSE_BYTES);

    private static final int MAX_DIGITS = 40;
    private static final BigDecimal LARGEST = BigDecimal.valueOf(Long.MAX_VALUE);

    public Unit {
        if ((fixed != null && fixed < 1) || byMethod.values().stream().anyMatch(cost -> cost < 1)) {
            throw new IllegalArgumentException(
                    "a cost must be at least 1. For no cost, use free-paths, or narrow the limit's methods");
        }
    }

    /** A unit of which each request reserves 1. */
    public static Unit of(String name) {
        return new Unit(name, Map.of(), List.of(), null, null);
    }

    /** Reads an amount such as 500, 500.0 or 5e2, which JSON libraries all take for one number. Returns -1 for anything else. */
    public static long amount(String text) {
        try {
            BigDecimal number = new BigDecimal(text.length() > MAX_DIGITS ? "" : text.strip()).stripTrailingZeros();
            return number.signum() < 0 || number.scale() > 0
                    ? -1
                    : number.min(LARGEST).longValue();
        } catch (NumberFormatException | ArithmeticException e) {
            return -1;
        }
    }

    /** The cost that does not depend on the request's content. */
    public long fixedCost(@Nullable String method) {
        Long cost = method == null || byMethod.isEmpty() ? null : Methods.lookUp(byMethod, method);
        return cost != null ? cost : requireNonNullElse(fixed, 1L);
    }

    long cost(Subject subject) {
        long highest = 0;
        for (int i = 0; i < sources.size(); i++) {
            for (String value : subject.amounts(sources.get(i))) {
                long amount = amount(value);
                // Which of several values the application reads is not known.
                highest = Math.max(highest, amount < 1 ? unreadable(sources.get(i)) : amount);
            }
        }
        return highest > 0 ? highest : fixedCost(subject.method());
    }

    private long unreadable(Source from) {
        boolean computed = from.type() == Source.Type.BEAN || from.type() == Source.Type.EXPRESSION;
        if (computed && fixed != null && name.equals(Limit.REQUESTS)) {
            return fixed;
        }
        throw new InvalidRequestException(
                from.type() == Source.Type.BEAN
                        ? "The cost of this request cannot be worked out. Check its parameters."
                        : "'" + from.name() + "' must be a whole number of at least 1.");
    }
}
