package dev.ratelimit.spring.internal.config;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;

/**
 * Splits property sources by policy. Boot's binder scans a whole source for each map that it binds, so binding many
 * policies from one source takes time in the square of their number.
 */
final class PolicySources {

    private static final int POLICY_DEPTH = 3;

    /** Some of a source's properties, with their origins. */
    private record Part(Map<ConfigurationPropertyName, ConfigurationProperty> properties)
            implements IterableConfigurationPropertySource {

        @Override
        public @Nullable ConfigurationProperty getConfigurationProperty(@Nullable ConfigurationPropertyName name) {
            return properties.get(name);
        }

        @Override
        public Stream<ConfigurationPropertyName> stream() {
            return properties.keySet().stream();
        }
    }

    private final List<ConfigurationPropertySource> sources;
    private final List<Map<ConfigurationPropertyName, Part>> parts = new ArrayList<>();
    private final Set<ConfigurationPropertyName> names = new LinkedHashSet<>();

    /** Takes the sources in their order of precedence. */
    PolicySources(List<ConfigurationPropertySource> sources) {
        this.sources = sources;
        sources.forEach(source -> parts.add(new LinkedHashMap<>()));
        // Overriding one number must not reorder the policies, so the lowest source names them first.
        for (int i = sources.size() - 1; i >= 0; i--) {
            ConfigurationPropertySource source = sources.get(i);
            for (ConfigurationPropertyName name : PropertyReader.names(source)
                    .filter(PropertyReader.POLICIES::isAncestorOf)
                    .toList()) {
                names.add(name.chop(POLICY_DEPTH));
                parts.get(i)
                        .computeIfAbsent(name.chop(POLICY_DEPTH), policy -> new Part(new LinkedHashMap<>()))
                        .properties()
                        .put(name, requireNonNull(source.getConfigurationProperty(name)));
            }
        }
    }

    /** Each policy's full name, in the order of declaration. A variable may add one from which nothing binds. */
    Set<ConfigurationPropertyName> names() {
        return names;
    }

    /** The environment stays whole, since it finds a name under several spellings; so does a source that cannot be listed. */
    List<ConfigurationPropertySource> of(ConfigurationPropertyName policy) {
        List<ConfigurationPropertySource> own = new ArrayList<>();
        for (int i = 0; i < sources.size(); i++) {
            ConfigurationPropertySource source = sources.get(i);
            Part part = parts.get(i).get(policy);
            if (!(source instanceof IterableConfigurationPropertySource)
                    || (PropertyReader.isEnvironment(source) && !parts.get(i).isEmpty())) {
                own.add(source);
            } else if (part != null) {
                own.add(part);
            }
        }
        return own;
    }
}
