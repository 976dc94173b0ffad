package dev.ratelimit.spring;

import dev.ratelimit.Algorithm;
import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Repeatable;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Limits a web handler or any other method of a bean, or all such methods of a class: by the name of a policy, or
 * inline.
 *
 * <pre>{@code
 * @RateLimited(rate = "10/min")
 * @RateLimited(value = "api", cost = 5)
 * @RateLimited(value = "sms", key = "#message.tenantId", maxWait = "2s")
 * }</pre>
 *
 * <p>A web handler is limited by a filter, before its arguments are read. Any other method is limited by a proxy, and
 * throws a {@link RateLimitExceededException} when it is refused.
 *
 * <p>All methods that name a policy share its limits. Inline limits belong to one method, under its class's and its own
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

    /** Makes an inline limit on how many calls run at once. */
    long concurrent() default UNSET;

    /**
     * What an inline limit counts by: {@code caller} (the default), {@code ip}, {@code global}, {@code route},
     * {@code header:<name>}, {@code path:<variable>}, {@code param:<name>}, {@code query:<name>}, {@code claim:<name>} or
     * {@code bean:<name>}; or a combination, such as {@code [caller, param:model]}.
     *
     * <p>On a method that is no web handler it may be SpEL over the arguments, such as {@code #message.tenantId}, which
     * yields an id, a {@link dev.ratelimit.Caller} or a list of them. There it can also be the caller of a named policy.
     */
    String key() default "";

    /** Makes an inline limit count and report, and refuse nothing. */
    boolean shadow() default false;

    /** How many requests one call counts as. By default the policy's cost, or 1. */
    long cost() default UNSET;

    /** The name of a {@link CostResolver} bean that computes the cost. */
    String costResolver() default "";

    /**
     * Where the cost is read: {@code param:<name>}, {@code query:<name>} or {@code header:<name>}, or several with {@code or}
     * between them for the highest; or, on a method that is no web handler, SpEL such as {@code #batch.size()}. If it
     * is absent, {@link #cost} applies.
     */
    String costFrom() default "";

    /**
     * Where the final cost is read, which replaces the cost: {@code response-header:<name>} or
     * {@code response-body:<field>} on a web handler, and elsewhere
     * SpEL such as {@code #result.tokens}. For a {@code Flux}, the last item that yields a number counts.
     */
    String finalCost() default "";

    /** The unit of an inline rate, and of this annotation's costs. By default {@code requests}. */
    String unit() default "";

    /** How long a call may wait for its turn, such as {@code 2s}. By default the policy's {@code max-wait}, or not at all. */
    String maxWait() default "";

    /** Holds repeated annotations. */
    @Documented
    @Retention(RetentionPolicy.RUNTIME)
    @Target({ElementType.METHOD, ElementType.TYPE})
    @interface All {
        /** The annotations. */
        RateLimited[] value();
    }
}
