package dev.ratelimit.spring.internal.config;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.spring.internal.policy.Key;
import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.Methods;
import dev.ratelimit.spring.internal.policy.OnMissingKey;
import dev.ratelimit.spring.internal.policy.PolicyRule;
import dev.ratelimit.spring.internal.policy.RefundRule;
import dev.ratelimit.spring.internal.policy.Report;
import dev.ratelimit.spring.internal.policy.ResponseForm;
import dev.ratelimit.spring.internal.policy.Source;
import dev.ratelimit.spring.internal.policy.Stage;
import dev.ratelimit.spring.internal.policy.Unit;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.commons.logging.LogFactory;
import org.springframework.util.Assert;

/** Checks a policy's properties, and builds its rules. Paths and beans are left to the web side. */
final class PolicyCompiler {

    static final String FAILURES = "failed-authentications";

    private static final Duration LONGEST_WAIT = Duration.ofHours(1);

    private final ResponseCompiler responses;
    private final boolean quotasAllowed;

    /** With {@code quotasAllowed} false, the store is memory and nobody has said that it may be. */
    PolicyCompiler(ResponseProperties response, boolean quotasAllowed) {
        this.responses = ResponseCompiler.of(response);
        this.quotasAllowed = quotasAllowed;
    }

    /** The response for a refusal that has no policy of ours behind it. */
    ResponseForm defaultResponse() {
        return responses.form(null, Report.ALWAYS);
    }

    PolicyRule compile(String name, PolicyProperties properties, boolean inline) {
        ConfigLocation location = ConfigLocation.ofPolicy(name);
        LimitProperties failures = properties.failedAuthentications();
        if (properties.limits().isEmpty() && failures == null) {
            throw location.mistake("the policy has no limit. Add one, such as limits.minute: 100/min");
        }
        if (properties.limits().keySet().stream().map(Policy::normalizeName).anyMatch(FAILURES::equals)) {
            throw location.at("limits." + FAILURES).mistake("this is a setting of the policy. Move it out of 'limits'");
        }
        Draft draft = new Draft(name, properties, inline);
        List<LimitRule> limits = draft.rules(properties.limits());
        List<LimitRule> onFailures = draft.rules(failures == null ? Map.of() : Map.of(FAILURES, failures));
        BanProperties ban = properties.ban();
        return new PolicyRule(
                Policy.normalizeName(name),
                limits,
                onFailures.isEmpty() ? null : onFailures.get(0),
                ban == null
                        ? null
                        : BanCompiler.compile(
                                location.at("ban"),
                                ban,
                                properties.stage(),
                                Stream.concat(limits.stream(), onFailures.stream())
                                        .toList()),
                draft.methods,
                draft.units,
                location.at("max-wait").read(() -> maxWait(requireNonNullElse(properties.maxWait(), Duration.ZERO))),
                inline);
    }

    static Duration maxWait(Duration wait) {
        Assert.isTrue(!wait.isNegative() && wait.compareTo(LONGEST_WAIT) <= 0, "a wait is from 0s to 1h");
        return wait;
    }

    /** A key in an annotation, which may be an expression. */
    static Key annotationKey(String text) {
        Source expression = Source.parse(text, Set.of(Source.Type.EXPRESSION));
        return expression == null ? Key.parse(List.of(text)) : new Key(List.of(expression));
    }

    /** One policy, while its limits are read. */
    private final class Draft {

        private final String name;
        private final PolicyProperties policy;
        private final boolean inline;
        private final ConfigLocation home;
        private final Methods methods;
        private final Map<String, Unit> units;
        private final ResponseCompiler policyResponses;
        private final ResponseForm policyResponse;

        Draft(String name, PolicyProperties policy, boolean inline) {
            this.name = name;
            this.policy = policy;
            this.inline = inline;
            this.home = ConfigLocation.ofPolicy(name);
            this.methods = home.at("methods").read(() -> Methods.parse(policy.methods()));
            this.units = UnitCompiler.compile(home, policy);
            this.policyResponses = responses.under(home, policy.response());
            this.policyResponse = policyResponses.form(null, Report.ALWAYS);
        }

        List<LimitRule> rules(Map<String, LimitProperties> limits) {
            if (limits.isEmpty()) {
                return List.of();
            }
            Policy.Builder builder = home.read(() -> Policy.builder(name)
                    .plans(policy.plans().toArray(String[]::new))
                    .onOutage(policy.onOutage()));
            List<Function<Policy, LimitRule>> rules = new ArrayList<>();
            limits.forEach((limitName, limit) -> rules.add(rule(builder, limitName, limit)));
            Policy built = home.read(builder::build);
            return rules.stream().map(rule -> rule.apply(built)).toList();
        }

        /** Adds the limit to the core policy, which its rule needs once that is built. */
        private Function<Policy, LimitRule> rule(Policy.Builder owner, String limitName, LimitProperties properties) {
            boolean failures = limitName.equals(FAILURES);
            ConfigLocation location = home.at(failures ? FAILURES : "limits." + limitName);
            Key key = key(location, properties, !failures && policy.stage() == Stage.AFTER_AUTHENTICATION);
            RefundRule refundOn = refundRule(location, properties, failures);
            Limit.Builder builder = LimitCompiler.start(location, limitName, properties)
                    .shadow(requireNonNullElse(properties.shadow(), policy.shadow()))
                    .global(key.has(Source.Type.GLOBAL))
                    .refundable(!refundOn.outcomes().isEmpty())
                    .awaitsRefunds(refundOn.coversSuccess());
            Limit limit = location.read(builder::build);
            if (limit.algorithm() == Algorithm.QUOTA && !quotasAllowed) {
                throw location.mistake(
                        "no Redis is configured, so each instance would count this quota for itself and forget it at"
                                + " a restart. Set ratelimit.redis.url, or accept that with ratelimit.store=memory");
            }
            if (!units.containsKey(limit.unit())) {
                throw location.at("unit")
                        .mistake("there is no unit '%s'. Declare it under the policy's 'units', or use one of %s"
                                .formatted(limit.unit(), units.keySet()));
            }
            Long cost = units.get(limit.unit()).fixed();
            if (cost != null && cost > limit.size() && limit.plans().isEmpty() && properties.overage() == null) {
                LogFactory.getLog(PolicyCompiler.class)
                        .warn(
                                "%s holds %d, so it can never admit a request that costs %d. Raise its rate or its burst, or lower the cost"
                                        .formatted(location.name(), limit.size(), cost));
            }
            Methods own = location.at("methods").read(() -> Methods.parse(properties.methods()));
            if (!own.overlaps(methods)) {
                throw location.at("methods")
                        .mistake("the policy covers only " + methods
                                + ", so this limit would never apply. Add a method to the policy or to the limit");
            }
            ResponseForm response =
                    policyResponses.compile(location, properties, failures ? Report.ON_REFUSAL : Report.ALWAYS);
            OnMissingKey onMissingKey =
                    properties.onMissingKey() != null ? properties.onMissingKey() : policy.onMissingKey();
            owner.limit(limit);
            return built -> new LimitRule(built, limit, key, onMissingKey, own, refundOn, response, policyResponse);
        }

        private Key key(ConfigLocation location, LimitProperties properties, boolean hasPrincipal) {
            Key key = properties.key().isEmpty()
                    ? hasPrincipal ? Key.CALLER : Key.IP
                    : location.at("key")
                            .read(() -> inline ? annotationKey(properties.key().get(0)) : Key.parse(properties.key()));
            if (!hasPrincipal && key.needsPrincipal()) {
                throw location.at("key")
                        .mistake("nobody is signed in when this limit counts, so it cannot count by " + key
                                + ". Use ip, or a header, parameter or bean");
            }
            if (!hasPrincipal && !properties.plans().isEmpty()) {
                throw location.at("plans")
                        .mistake(
                                "nobody is signed in when this limit counts, so no plan is known. Remove the plans, or use the default stage");
            }
            return key;
        }

        private RefundRule refundRule(ConfigLocation location, LimitProperties properties, boolean failures) {
            if (failures && properties.concurrent() != null) {
                throw location.at("concurrent").mistake("failures are counted by a rate. Write one such as 30/min");
            }
            if (failures || properties.concurrent() != null) {
                if (!requireNonNullElse(properties.refundOn(), List.of()).isEmpty()) {
                    throw location.at("refund-on")
                            .mistake(
                                    "this limit counts only failures or slots, so there is nothing to give back. Remove it");
                }
                return RefundRule.parse(List.of());
            }
            return (properties.refundOn() == null ? home : location)
                    .at("refund-on")
                    .read(() -> RefundRule.parse(requireNonNullElse(properties.refundOn(), policy.refundOn())));
        }
    }
}
