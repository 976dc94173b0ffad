package dev.ratelimit.spring.internal.config;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.Policy;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.BindContext;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.PlaceholdersResolver;
import org.springframework.boot.context.properties.bind.PropertySourcesPlaceholdersResolver;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyCaching;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName.Form;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.boot.env.OriginTrackedMapPropertySource;
import org.springframework.boot.origin.Origin;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.convert.ConversionService;
import org.springframework.core.env.Environment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/** Binds {@code ratelimit.*} strictly: a property that would have no effect is a mistake. */
public final class PropertyReader {

    private static final ConfigurationPropertyName ROOT = ConfigurationPropertyName.of(RateLimitProperties.PREFIX);
    static final ConfigurationPropertyName POLICIES = ROOT.append("policies");
    private static final ConversionService CONVERSIONS = TypedValues.conversions();

    private final List<ConfigurationPropertySource> sources = new ArrayList<>();
    private final PlaceholdersResolver placeholders;
    private final Set<String> boundOrigins = new HashSet<>();

    /** The names under each parent, as the source of the lowest precedence spells and orders them. */
    private final Map<ConfigurationPropertyName, Map<String, String>> declared = new HashMap<>();

    private PropertyReader(Iterable<ConfigurationPropertySource> sources, PlaceholdersResolver placeholders) {
        sources.forEach(this.sources::add);
        this.placeholders = placeholders;
    }

    public static RateLimitProperties read(Environment environment) {
        return new PropertyReader(
                        ConfigurationPropertySources.get(environment),
                        new PropertySourcesPlaceholdersResolver(environment))
                .read();
    }

    /**
     * Reads flat properties of policies, with or without {@code ratelimit.policies} before them. Their text stays text:
     * it has no placeholders.
     */
    static Map<String, PolicyProperties> readPolicies(Map<String, ?> flat) {
        Map<String, Object> prefixed = new LinkedHashMap<>();
        flat.forEach((name, value) -> prefixed.put(prefixed(name), requireNonNullElse(value, "")));
        return new PropertyReader(List.of(sourceOf(prefixed)), PlaceholdersResolver.NONE)
                .read()
                .policies();
    }

    /** Tells whether a flat property of policies holds exempt addresses, however it is spelt. */
    public static boolean namesExemptAddresses(String name) {
        return Schema.isExemptAddresses(ConfigurationPropertyName.adapt(prefixed(name), '.'));
    }

    private static String prefixed(String name) {
        return name.startsWith(POLICIES + ".") ? name : POLICIES + (name.startsWith("[") ? "" : ".") + name;
    }

    /** Without its cache, a source goes through all its names whenever it is asked for one in another spelling. */
    private RateLimitProperties read() {
        try (var unused = ConfigurationPropertyCaching.get(sources).override()) {
            return checkAndBind();
        }
    }

    private RateLimitProperties checkAndBind() {
        for (int i = sources.size() - 1; i >= 0; i--) {
            ConfigurationPropertySource source = sources.get(i);
            names(source).forEach(this::declare);
            names(spelledOut(source)).forEach(this::declare);
            if (!isEnvironment(source)) {
                names(source).forEach(name -> check(source, name));
                checkDistinct(source);
            }
        }
        RateLimitProperties properties = bind();
        // Boot also binds spellings such as READ_DAILY from a variable, so there a name is wrong only if nothing was
        // bound from it.
        NearMisses nearMisses = new NearMisses(sources);
        for (ConfigurationPropertySource source : sources) {
            if (isEnvironment(source)) {
                names(source)
                        .filter(name -> !boundOrigins.contains(origin(source.getConfigurationProperty(name))))
                        .forEach(name -> {
                            if (POLICIES.isAncestorOf(name)) {
                                check(source, name);
                            } else {
                                nearMisses.checkVariable(name, requireNonNull(source.getConfigurationProperty(name)));
                            }
                        });
            }
        }
        nearMisses.checkPrefixes(!properties.policies().isEmpty());
        return properties;
    }

    private RateLimitProperties bind() {
        List<ConfigurationPropertySource> all = sources.stream()
                .flatMap(source -> Stream.of(source, spelledOut(source)))
                .toList();
        try {
            return binder(all.stream()
                            .map(source -> source.filter(name -> !POLICIES.isAncestorOf(name)))
                            .toList())
                    .bindOrCreate(ROOT, Bindable.of(RateLimitProperties.class), new Handler())
                    .with(policies(new PolicySources(all)));
        } catch (BindException e) {
            String advice = requireNonNullElse(
                    TypedValues.adviceFor(e.getTarget().getType().toClass()),
                    String.valueOf(NestedExceptionUtils.getMostSpecificCause(e).getMessage()));
            ConfigurationProperty property = e.getProperty();
            throw locationOf(e.getName(), property)
                    .mistake((property == null ? "" : "'" + property.getValue() + "' is not usable: ") + advice);
        }
    }

    private Map<String, PolicyProperties> policies(PolicySources split) {
        Map<String, PolicyProperties> policies = new LinkedHashMap<>();
        // One binder for all, since each reads the records' annotations anew, which takes longer than the binding.
        List<ConfigurationPropertySource> own = new ArrayList<>();
        Binder binder = binder(own);
        for (ConfigurationPropertyName name : split.names()) {
            own.clear();
            own.addAll(split.of(name));
            binder.bind(name, Bindable.of(PolicyProperties.class), new Handler())
                    .ifBound(policy -> policies.put(
                            requireNonNull(declared.get(POLICIES)).get(name.getLastElement(Form.UNIFORM)), policy));
        }
        return policies;
    }

    private Binder binder(List<ConfigurationPropertySource> from) {
        return new Binder(from, placeholders, CONVERSIONS);
    }

    /** Reads {@code minute: 5/min} as {@code minute.rate: 5/min}, so that either form can override the other. */
    private static ConfigurationPropertySource spelledOut(ConfigurationPropertySource source) {
        Map<String, Object> rates = new LinkedHashMap<>();
        names(source)
                .filter(name -> Schema.impliedSetting(name) != null)
                .forEach(name -> rates.put(
                        name + "." + Schema.impliedSetting(name),
                        requireNonNull(source.getConfigurationProperty(name)).getValue()));
        return sourceOf(rates);
    }

    private static ConfigurationPropertySource sourceOf(Map<String, Object> properties) {
        return requireNonNull(
                ConfigurationPropertySource.from(new OriginTrackedMapPropertySource("source", properties, true)));
    }

    private void declare(ConfigurationPropertyName name) {
        for (int i = 2; i < name.getNumberOfElements(); i++) {
            declared.computeIfAbsent(name.chop(i), parent -> new LinkedHashMap<>())
                    .putIfAbsent(name.getElement(i, Form.UNIFORM), name.getElement(i, Form.ORIGINAL));
        }
    }

    private static void check(ConfigurationPropertySource source, ConfigurationPropertyName name) {
        ConfigurationProperty property = source.getConfigurationProperty(name);
        String problem = Schema.problem(name, property == null ? "" : property.getValue());
        if (problem != null) {
            throw locationOf(name, property).mistake(problem);
        }
    }

    private static void checkDistinct(ConfigurationPropertySource source) {
        Map<ConfigurationPropertyName, String> spellings = new HashMap<>();
        names(source).forEach(name -> {
            for (int i = 2; i < name.getNumberOfElements(); i++) {
                String spelling = Policy.normalizeName(name.getElement(i, Form.ORIGINAL));
                boolean isEntry =
                        Set.of("policies", "limits", "plans", "units").contains(name.getElement(i - 1, Form.UNIFORM));
                String other = isEntry ? spellings.putIfAbsent(name.chop(i + 1), spelling) : null;
                if (other != null && !other.equals(spelling)) {
                    throw locationOf(name, source.getConfigurationProperty(name))
                            .mistake(
                                    "Spring Boot reads '" + other + "' and '" + spelling + "' as one name. Rename one");
                }
            }
        });
    }

    static Stream<ConfigurationPropertyName> names(ConfigurationPropertySource source) {
        return source instanceof IterableConfigurationPropertySource names
                ? names.stream().filter(ROOT::isAncestorOf)
                : Stream.empty();
    }

    static boolean isEnvironment(ConfigurationPropertySource source) {
        return source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource;
    }

    static ConfigLocation locationOf(ConfigurationPropertyName name, @Nullable ConfigurationProperty property) {
        String origin = origin(property);
        // A map of ours has no origin worth naming.
        return new ConfigLocation(
                origin.isEmpty() || origin.contains("\"source\"") ? name.toString() : name + " (" + origin + ")");
    }

    private static String origin(@Nullable ConfigurationProperty property) {
        Origin origin = property == null ? null : property.getOrigin();
        return origin == null ? "" : origin.toString();
    }

    private final class Handler implements BindHandler {

        /**
         * Boot orders a map by the precedence of its sources, and lists a key once for each spelling. But overriding one
         * number must neither reorder the limits nor double one.
         */
        @Override
        public Object onSuccess(
                ConfigurationPropertyName name, Bindable<?> target, BindContext context, Object result) {
            boundOrigins.add(origin(context.getConfigurationProperty()));
            if (result instanceof Map<?, ?> entries) {
                Map<String, Object> ordered = new LinkedHashMap<>();
                declared.getOrDefault(name, Map.of()).values().stream()
                        .filter(entries::containsKey)
                        .forEach(key -> ordered.put(key, entries.get(key)));
                return ordered;
            }
            return result instanceof String text ? text.strip() : result;
        }
    }
}
