package dev.ratelimit;

import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Meter;
import dev.ratelimit.internal.Warnings;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Named limits that hold together, and the plans that they know. Immutable. Build one once, and keep it. */
public final class Policy {

    /** The most limits in a policy. */
    public static final int MAX_LIMITS = 32;

    private final String name;
    private final List<Limit> limits;
    private final List<String> plans;
    private final OnOutage onOutage;
    private final boolean allGlobal;

    /** Null unless the policy is pausable. */
    final @Nullable Meter pause;

    /** In the order of the limits. */
    final CompiledLimit[] standards;

    private final Map<String, CompiledLimit> compiledLimits = new HashMap<>();
    private final Warnings warnings = new Warnings(Policy.class);

    private Policy(Builder builder) {
        name = builder.name;
        limits = List.copyOf(builder.limits);
        plans = List.copyOf(builder.plans);
        onOutage = builder.onOutage;
        allGlobal = limits.stream().allMatch(Limit::global);
        pause = builder.pausable ? Meter.pause(Digest.of(name), Digest.of(name, "@pause"), onOutage) : null;
        if (limits.isEmpty() || limits.size() > MAX_LIMITS) {
            throw new IllegalArgumentException("a policy has 1 to " + MAX_LIMITS + " limits, not " + limits.size());
        }
        for (Limit limit : limits) {
            for (String plan : limit.plans().keySet()) {
                if (!plans.contains(plan)) {
                    throw new IllegalArgumentException(
                            "the limit '%s' has numbers for the plan '%s', but the policy's plans are %s. Correct the name, or add it to them"
                                    .formatted(limit.name(), plan, plans));
                }
            }
            if (compiledLimits.put(limit.name(), CompiledLimit.of(name, limit, onOutage)) != null) {
                throw new IllegalArgumentException("two limits are named '" + limit.name() + "'. Rename one");
            }
        }
        standards = limits.stream().map(limit -> compiled(limit.name())).toArray(CompiledLimit[]::new);
    }

    /**
     * A policy with no plans.
     *
     * @throws IllegalArgumentException if the name is not usable, or two limits share one
     */
    public static Policy of(String name, Limit... limits) {
        Builder builder = builder(name);
        Arrays.stream(limits).forEach(builder::limit);
        return builder.build();
    }

    /** Starts a policy with more settings. */
    public static Builder builder(String name) {
        return new Builder(Names.check("policy", name));
    }

    /**
     * A name as policies hold it: trimmed, in lower case, and with hyphens for spaces and underscores.
     *
     * @hidden
     */
    public static String normalizeName(String name) {
        return Names.normalize(name);
    }

    /** The name, in lower case. */
    public String name() {
        return name;
    }

    /** The limits, as declared. */
    public List<Limit> limits() {
        return limits;
    }

    /**
     * Finds a limit by name.
     *
     * @throws IllegalArgumentException if there is none
     */
    public Limit limit(String name) {
        return compiled(Names.normalize(name)).limit;
    }

    /** The declared plans. The first is the default. */
    public List<String> plans() {
        return plans;
    }

    /** What the policy does while Redis is away. */
    public OnOutage onOutage() {
        return onOutage;
    }

    /** Tells whether decisions obey a {@linkplain RateLimiter#pause pause}. */
    public boolean pausable() {
        return pause != null;
    }

    /**
     * This policy, with a check for a {@linkplain RateLimiter#pause pause} in each decision's one call to the store. The
     * two share their limits and their usage.
     */
    public Policy withPauses() {
        if (pausable()) {
            return this;
        }
        Builder builder = new Builder(name).onOutage(onOutage);
        builder.pausable = true;
        builder.limits.addAll(limits);
        builder.plans.addAll(plans);
        return builder.build();
    }

    @Override
    public String toString() {
        return name + limits;
    }

    CompiledLimit compiled(String limit) {
        CompiledLimit compiled = compiledLimits.get(limit);
        if (compiled == null) {
            throw new IllegalArgumentException("The policy '%s' has no limit %s. It has %s"
                    .formatted(
                            name,
                            Names.quote(limit),
                            limits.stream().map(Limit::name).toList()));
        }
        return compiled;
    }

    CompiledLimit compiled(Limit limit) {
        CompiledLimit standard = compiled(limit.name());
        if (!standard.limit.equals(limit)) {
            throw new IllegalArgumentException(
                    "That limit '" + limit.name() + "' does not belong to the policy '" + name + "'");
        }
        return standard;
    }

    /** The caller's plan if the policy knows it, and otherwise the default. */
    @Nullable
    String planOf(Caller caller) {
        if (plans.isEmpty()) {
            return null;
        }
        String plan = caller.plan;
        if (plan != null && plans.contains(plan)) {
            return plan;
        }
        if (plan != null && !plan.equals(Caller.ANONYMOUS)) {
            warnOnce("has no plan %s, so such callers get '%s'".formatted(Names.quote(plan), plans.get(0)));
        }
        return plans.get(0);
    }

    /** The caller's own numbers if it has any that fit, and otherwise its plan's. */
    CompiledLimit numbersOf(CompiledLimit compiled, Caller caller, @Nullable String plan) {
        for (int i = 0; i < caller.own.size(); i++) {
            Caller.Own own = caller.own.get(i);
            if (own.policy().equals(name)) {
                try {
                    if (compiled(own.limit()).equals(compiled)) {
                        return compiled.with(own.allowance());
                    }
                } catch (IllegalArgumentException e) {
                    warnOnce("ignores a caller's own numbers for '%s': %s".formatted(own.limit(), e.getMessage()));
                }
            }
        }
        return compiled.forPlan(plan);
    }

    /** Whom a pause of this caller holds back. */
    Caller pausedAs(Caller caller) {
        return allGlobal ? Caller.EVERYONE : caller;
    }

    private void warnOnce(String warning) {
        warnings.once("The policy '" + name + "' " + warning);
    }

    /** Collects a policy's settings. Not thread-safe. */
    public static final class Builder {

        private final String name;
        private final List<Limit> limits = new ArrayList<>();
        private final Set<String> plans = new LinkedHashSet<>();
        private OnOutage onOutage = OnOutage.LOCAL;
        private boolean pausable;

        private Builder(String name) {
            this.name = name;
        }

        /** Adds a limit. */
        public Builder limit(Limit limit) {
            limits.add(limit);
            return this;
        }

        /** Declares plans. The first is for callers that have none, or an unknown one. */
        public Builder plans(String... plans) {
            Arrays.stream(plans).forEach(plan -> this.plans.add(Names.check("plan", plan)));
            return this;
        }

        /** By default {@link OnOutage#LOCAL}. */
        public Builder onOutage(OnOutage onOutage) {
            this.onOutage = onOutage;
            return this;
        }

        /**
         * Builds the policy.
         *
         * @throws IllegalArgumentException if it has no limit, two of one name, or numbers for an undeclared plan
         */
        public Policy build() {
            return new Policy(this);
        }
    }
}
