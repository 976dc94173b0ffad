package dev.ratelimit.spring.internal.config;

import dev.ratelimit.spring.RateLimitConfigurationException;
import java.util.function.Supplier;

/** Where a setting is written, so that a mistake in it can be named. */
public record ConfigLocation(String name) {

    static final ConfigLocation POLICIES = new ConfigLocation(RateLimitProperties.PREFIX + ".policies");

    /** A property under {@code ratelimit}. */
    public static ConfigLocation of(String property) {
        return new ConfigLocation(RateLimitProperties.PREFIX).at(property);
    }

    public static ConfigLocation ofPolicy(String name) {
        return POLICIES.at(name);
    }

    public ConfigLocation at(String property) {
        return new ConfigLocation(name + "." + property);
    }

    public RateLimitConfigurationException mistake(String problem) {
        return new RateLimitConfigurationException(name, problem);
    }

    /** Reads a setting, and reports an illegal argument as a mistake at this location. */
    public <T> T read(Supplier<T> reader) {
        try {
            return reader.get();
        } catch (IllegalArgumentException e) {
            throw mistake(String.valueOf(e.getMessage()));
        }
    }
}
