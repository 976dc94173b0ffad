package dev.ratelimit.spring.internal.config;

import static java.util.stream.Collectors.joining;

import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;

/** Finds properties that were meant for us and bind to nothing: misspelt variables, and a misspelt prefix. */
final class NearMisses {

    private static final Log LOG = LogFactory.getLog(NearMisses.class);

    /** Kubernetes sets these for each service, such as one named ratelimit or ratelimit-redis. */
    private static final Pattern SERVICE_VARIABLE =
            Pattern.compile(".*\\.(service\\.(host|port.*)|port\\W+\\d+\\W+(tcp|udp|sctp).*)");

    private static final List<String> SETTINGS =
            settings("", RateLimitProperties.class).toList();

    private final List<ConfigurationPropertySource> sources;

    NearMisses(List<ConfigurationPropertySource> sources) {
        this.sources = sources;
    }

    /** Looks at a variable that begins like ours, and from which nothing was bound. */
    void checkVariable(ConfigurationPropertyName name, ConfigurationProperty variable) {
        String written = joined(name, 1, name.getNumberOfElements());
        if (SERVICE_VARIABLE.matcher(name.toString()).matches()
                || variable.getValue().toString().matches("(tcp|udp|sctp)://.*")
                || SETTINGS.stream().map(NearMisses::letters).anyMatch(written.replaceAll("\\d+$", "")::equals)
                || written.matches("response(extra|refusal)headers.+")
                || isReferredTo(letters(name.toString()))) {
            return;
        }
        ConfigLocation location = PropertyReader.locationOf(name, variable);
        String nearest =
                Collections.min(SETTINGS, Comparator.comparingInt(setting -> distance(written, letters(setting))));
        if (distance(written, letters(nearest)) <= Math.max(2, written.length() / 4)) {
            throw location.mistake("there is no such setting. Did you mean ratelimit." + nearest + "?");
        }
        LOG.warn(location.name() + " is not a setting of the rate limiter, and has no effect on it. The settings are "
                + SETTINGS);
    }

    /** Another prefix may be the application's own, unless it holds policies like ours and we have none. */
    void checkPrefixes(boolean hasPolicies) {
        for (ConfigurationPropertySource source : sources) {
            for (ConfigurationPropertyName name : namesOf(source).toList()) {
                ConfigurationPropertyName meant = meant(name);
                if (meant != null) {
                    ConfigLocation location = PropertyReader.locationOf(name, source.getConfigurationProperty(name));
                    String problem =
                            "this has no effect on the rate limiter, whose prefix is 'ratelimit'. Did you mean " + meant
                                    + "?";
                    if (!hasPolicies
                            && meant.getNumberOfElements() > 3
                            && meant.toString().startsWith("ratelimit.policies.")) {
                        throw location.mistake(problem);
                    }
                    LOG.warn(location.name() + ": " + problem);
                    return;
                }
            }
        }
    }

    /** Our property, if the name is one of ours under a prefix such as ratelimiter, rate.limit or spring.ratelimit. */
    private @Nullable ConfigurationPropertyName meant(ConfigurationPropertyName name) {
        int count = name.getNumberOfElements();
        for (int end = 1; end < Math.min(count, 4) && !joined(name, 0, 1).equals(RateLimitProperties.PREFIX); end++) {
            String prefix = joined(name, 0, end).replaceFirst("^spring", "").replaceFirst("(er|ing|s)$", "");
            if (prefix.length() < 12 && distance(prefix, RateLimitProperties.PREFIX) <= 2) {
                ConfigurationPropertyName meant =
                        ConfigurationPropertyName.of(RateLimitProperties.PREFIX).append(name.subName(end));
                String rest = joined(name, end, count);
                if ((Schema.problem(meant, "") == null
                                || SETTINGS.stream().map(NearMisses::letters).anyMatch(rest::equals))
                        && !isReferredTo(letters(name.toString()))) {
                    return meant;
                }
            }
        }
        return null;
    }

    /** An application may read a variable of any name through a placeholder. */
    private boolean isReferredTo(String letters) {
        return sources.stream()
                .flatMap(source -> namesOf(source).map(source::getConfigurationProperty))
                .map(property -> property == null ? "" : property.getValue().toString())
                .anyMatch(value -> value.contains("${") && letters(value).contains(letters));
    }

    private static Stream<ConfigurationPropertyName> namesOf(ConfigurationPropertySource source) {
        return source instanceof IterableConfigurationPropertySource names ? names.stream() : Stream.empty();
    }

    private static Stream<String> settings(String prefix, Class<?> holder) {
        return Arrays.stream(holder.getRecordComponents()).flatMap(component -> {
            String name = prefix + DataObjectPropertyName.toDashedForm(component.getName());
            return component.getType().isRecord() ? settings(name + ".", component.getType()) : Stream.of(name);
        });
    }

    private static String joined(ConfigurationPropertyName name, int from, int to) {
        return IntStream.range(from, to)
                .mapToObj(i -> name.getElement(i, ConfigurationPropertyName.Form.UNIFORM))
                .collect(joining());
    }

    private static String letters(String text) {
        return text.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]", "");
    }

    /** The fewest insertions, deletions and changes of a letter that turn one text into the other. */
    private static int distance(String one, String other) {
        int[] row = IntStream.rangeClosed(0, other.length()).toArray();
        for (int i = 0; i < one.length(); i++) {
            int diagonal = row[0]++;
            for (int j = 1; j < row.length; j++) {
                int changed = diagonal + (one.charAt(i) == other.charAt(j - 1) ? 0 : 1);
                diagonal = row[j];
                row[j] = Math.min(changed, Math.min(row[j], row[j - 1]) + 1);
            }
        }
        return row[other.length()];
    }
}
