package dev.ratelimit.spring;

import dev.ratelimit.Policy;

/**
 * The named policies in effect. Inject it to use one with the {@link dev.ratelimit.RateLimiter}, or to change them
 * without a restart. Thread-safe.
 *
 * <p>A change affects this instance only; {@link SharedPolicies} changes all. The new set is checked as at start-up and then swapped in whole. Usage is
 * kept for every limit whose policy name, own name and algorithm stay the same.
 */
public interface Policies {

    /**
     * Finds a policy. Ask at each use, to get the current numbers.
     *
     * @throws IllegalArgumentException if there is none of this name
     */
    Policy get(String name);

    /**
     * Replaces all named policies, until the next {@link #reload} or change by {@link SharedPolicies}.
     *
     * @param yaml what would stand under {@code ratelimit.policies}, as one YAML or JSON document of up to 3 MB
     * @throws RateLimitConfigurationException if the set is not valid, in which case the old one stays
     */
    void replace(String yaml);

    /**
     * Reads the policies from the environment again, with {@code ratelimit.response} and {@code ratelimit.exempt}. A
     * Spring Cloud refresh that changes a {@code ratelimit} property calls this. A {@linkplain SharedPolicies published}
     * set stays in effect in place of these policies.
     *
     * @throws RateLimitConfigurationException if the set is not valid, in which case the old one stays
     */
    void reload();
}
