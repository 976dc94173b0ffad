package dev.ratelimit.spring;

import dev.ratelimit.Algorithm;
import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Repeatable;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Limits a handler method, or every handler method of a controller: by the name of a policy, or inline by a rate.
 *
 * <pre>{@code
 * @RateLimited(rate = "10/min")
 * @RateLimited(value = "api", cost = 5)
 * }</pre>
 *
 * <p>All handlers that name a policy share its limits. Inline limits belong to one method, under its class's and its own
 * name. Named policies on a class and on its method add up; inline limits on a method replace those on its class. An
 * annotation that cannot take effect stops the start-up.
 */
@Documented
@Repeatable(RateLimited.All.class)
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.TYPE})
public @interface RateLimited {

    /** The default of a number that is not given. */
    long UNSET = Long.MIN_VALUE;

    /** The name of a policy under {@code ratelimit.policies}. */
    String value() default "";

    /** An inline limit's {@linkplain dev.ratelimit.Rate#parse rate}. It may hold {@code ${...}} placeholders. */
    String rate() default "";

    /** Makes an inline limit a bucket of this size. */
    long burst() default UNSET;

    /** An inline limit's one algorithm. By default a sliding window, unless there is a burst or the rate is per month. */
    Algorithm[] algorithm() default {};

    /**
     * What an inline limit counts by: {@code caller} (the default), {@code ip}, {@code global}, {@code header:<name>},
     * {@code path:<variable>}, {@code param:<name>}, {@code claim:<name>} or {@code bean:<name>}.
     */
    String key() default "";

    /** Makes an inline limit count and report, and refuse nothing. */
    boolean shadow() default false;

    /** How many requests one call counts as. By default the policy's cost, or 1. */
    long cost() default UNSET;

    /** The name of a {@link CostResolver} bean that computes the cost. */
    String costResolver() default "";

    /** Holds repeated annotations. */
    @Documented
    @Retention(RetentionPolicy.RUNTIME)
    @Target({ElementType.METHOD, ElementType.TYPE})
    @interface All {
        /** The annotations. */
        RateLimited[] value();
    }
}
