package dev.ratelimit.spring.internal.config;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.spring.internal.policy.Methods;
import dev.ratelimit.spring.internal.policy.Source;
import dev.ratelimit.spring.internal.policy.Unit;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.springframework.util.Assert;

/** Reads a policy's units and costs. */
final class UnitCompiler {

    /** The name that a cost gets when it is written as one value, and not by method. */
    static final String ANY_METHOD = "any";

    private static final Set<Source.Type> COST_SOURCES =
            EnumSet.of(Source.Type.PARAM, Source.Type.QUERY, Source.Type.HEADER, Source.Type.BEAN);
    private static final Set<Source.Type> FINAL_SOURCES =
            EnumSet.of(Source.Type.RESPONSE_HEADER, Source.Type.RESPONSE_BODY, Source.Type.EXPRESSION);

    private static final Pattern OR = Pattern.compile("(?i)\\s+or\\s+");
    private static final int MAX_SOURCES = 4;

    private UnitCompiler() {}

    static Map<String, Unit> compile(ConfigLocation location, PolicyProperties policy) {
        Map<String, Unit> units = new LinkedHashMap<>();
        Unit.BUILT_IN.forEach(name -> units.put(name, Unit.of(name)));
        Unit requests = unit(location, Limit.REQUESTS, new UnitProperties(policy.cost(), null, null));
        String resolver = policy.costResolver();
        if (resolver != null && !resolver.isBlank()) {
            if (!requests.sources().isEmpty()) {
                throw location.at("cost-resolver")
                        .mistake("'cost' already says where the cost is read. Remove one of the two");
            }
            requests = new Unit(
                    Limit.REQUESTS,
                    requests.byMethod(),
                    List.of(new Source(Source.Type.BEAN, resolver)),
                    requests.fixed(),
                    null);
        }
        units.put(Limit.REQUESTS, requests);
        policy.units().forEach((written, properties) -> {
            String name = Policy.normalizeName(written);
            ConfigLocation at = location.at("units." + written);
            if (name.equals(Limit.REQUESTS) || (Unit.BUILT_IN.contains(name) && properties.finalCost() != null)) {
                throw at.mistake(
                        "'" + name
                                + "' is built in. The policy's own 'cost' sets the cost in requests, and the other two are measured");
            }
            if (policy.limits().values().stream()
                    .noneMatch(limit -> name.equals(Policy.normalizeName(requireNonNullElse(limit.unit(), ""))))) {
                throw at.mistake("no limit counts this unit. Add 'unit: " + name + "' to one");
            }
            units.put(name, unit(at, name, properties));
        });
        return units;
    }

    /** Reads one place, or several with "or" between them. An expression has its own "or". */
    static List<Source> costSources(String text) {
        Source expression = Source.parse(text, Set.of(Source.Type.EXPRESSION));
        if (expression != null) {
            return List.of(expression);
        }
        List<Source> sources = Stream.of(OR.split(text.strip(), -1))
                .map(UnitCompiler::costSource)
                .distinct()
                .toList();
        Assert.isTrue(sources.size() <= MAX_SOURCES, "a cost is read from at most " + MAX_SOURCES + " places");
        return sources;
    }

    private static Source costSource(String text) {
        if (text.contains(":") && Source.joinsNames(text)) {
            throw new IllegalArgumentException(
                    "'" + text
                            + "' joins several names. For the highest of them, write: param:max_tokens or param:max_completion_tokens");
        }
        Source source = Source.parse(text, COST_SOURCES);
        if (source == null) {
            throw new IllegalArgumentException(
                    "'" + text
                            + "' is not a cost. Write a whole number, param:<name>, query:<name>, header:<name> or bean:<name>");
        }
        return source;
    }

    static Source finalSource(String text) {
        Source source = Source.parse(text, FINAL_SOURCES);
        if (source == null) {
            throw new IllegalArgumentException(
                    "'" + text
                            + "' is not a final cost. Write response-header:<name> or response-body:<field>, or remove it and report the cost in the handler");
        }
        return source;
    }

    private static Unit unit(ConfigLocation location, String name, UnitProperties properties) {
        String finalText = properties.finalCost();
        Source finalCost = finalText == null ? null : location.at("final-cost").read(() -> finalSource(finalText));
        if (properties.defaultCost() != null && properties.defaultCost() < 1) {
            throw location.at("default-cost").mistake("a cost is at least 1");
        }
        return location.at("cost").read(() -> {
            Map<String, Long> byMethod = new LinkedHashMap<>();
            List<Source> sources = List.of();
            Long fixed = properties.defaultCost();
            for (Map.Entry<String, String> cost : properties.cost().entrySet()) {
                if (!cost.getKey().equals(ANY_METHOD)) {
                    Methods.parse(List.of(cost.getKey()));
                    byMethod.put(cost.getKey().toUpperCase(Locale.ROOT), TypedValues.whole(cost.getValue()));
                } else if (cost.getValue().matches("[-\\d].*")) {
                    fixed = TypedValues.whole(cost.getValue());
                } else {
                    sources = costSources(cost.getValue());
                }
            }
            Assert.isTrue(
                    Stream.concat(sources.stream(), Stream.ofNullable(finalCost))
                            .noneMatch(it -> it.type() == Source.Type.EXPRESSION),
                    "an expression needs a method. Put it on a @RateLimited annotation");
            return new Unit(name, byMethod, sources, fixed, finalCost);
        });
    }
}
