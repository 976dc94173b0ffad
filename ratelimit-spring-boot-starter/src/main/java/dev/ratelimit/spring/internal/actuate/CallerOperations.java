package dev.ratelimit.spring.internal.actuate;

import static dev.ratelimit.spring.internal.actuate.Descriptions.fields;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.Caller;
import dev.ratelimit.Claim;
import dev.ratelimit.OverrideEntry;
import dev.ratelimit.Overrides;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Usage;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.spring.internal.config.OverrideRequest;
import dev.ratelimit.spring.internal.config.PolicyRegistry;
import dev.ratelimit.spring.internal.fleet.Activity;
import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.PolicyRule;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.log.LogFormatUtils;
import org.springframework.util.Assert;
import org.springframework.util.function.SingletonSupplier;

/** The endpoint's operations on single callers: their usage, overrides and bans. A path is a policy, a kind and ids. */
public final class CallerOperations {

    private static final System.Logger LOG = System.getLogger(CallerOperations.class.getName());

    /** The kinds that were counted lately take round trips, so they are fetched only if needed, and once. */
    private record Target(PolicyRule policy, Caller caller, SingletonSupplier<List<String>> counted) {}

    private final PolicyRegistry registry;
    private final RateLimiter limiter;
    private final Overrides overrides;
    private final Activity activity;
    private final CallerKinds kinds;

    public CallerOperations(PolicyRegistry registry, RateLimiter limiter, Activity activity, CallerKinds kinds) {
        this.registry = registry;
        this.limiter = limiter;
        this.overrides = limiter.overrides();
        this.activity = activity;
        this.kinds = kinds;
    }

    Map<String, Object> lookUp(List<String> path, Arguments arguments) {
        Target target = target(path, arguments);
        PolicyRule policy = target.policy();
        Optional<Activity.Seen> seen = activity.lastSeen(policy.name(), target.caller());
        Caller caller = seen.map(Activity.Seen::caller).orElse(target.caller());
        String plan = arguments.text("plan");
        if (plan != null) {
            List<String> plans = policy.allLimits().get(0).policy().plans();
            Assert.isTrue(plans.contains(Policy.normalizeName(plan)), () -> "The policy's plans are " + plans);
        }
        List<Usage> usages = usages(policy, plan == null ? caller : caller.withPlan(plan));
        Map<String, Object> limits = new LinkedHashMap<>();
        usages.forEach(usage -> limits.put(usage.limit().name(), Descriptions.of(usage)));
        Digest digest = overrides.digestOf(caller);
        return fields(
                "policy", policy.name(),
                "caller",
                        Descriptions.caller(
                                caller.kind(), digest, caller.isOnlyDigest() ? null : Activity.nameOf(caller)),
                "plan", caller.plan().orElse(null),
                "planSeenAt", seen.map(Activity.Seen::at).orElse(null),
                "limits", limits,
                "overrides", describe(entriesOf(target)),
                "warning", warning(target, usages));
    }

    Map<String, Object> change(List<String> path, Arguments arguments, String by) {
        arguments.allowOnly(
                "limit", "rate", "burst", "concurrent", "overage", "extra", "ban", "duration", "note", "id", "digest");
        Target target = target(path, arguments);
        PolicyRule policy = target.policy();
        if ("false".equals(arguments.word("ban", "true", "false"))) {
            arguments.allowOnly("ban", "note", "id", "digest");
            return removed(overrides.removeAll(policy.name(), target.caller(), OverrideEntry::isBan, by));
        }
        CallerNames.checkIds(target.caller());
        Caller caller = activity.lastSeen(policy.name(), target.caller())
                .map(Activity.Seen::caller)
                .orElse(target.caller());
        OverrideRequest request = new OverrideRequest(
                arguments.text("limit"),
                arguments.text("rate"),
                arguments.text("burst"),
                arguments.text("concurrent"),
                arguments.text("overage"),
                arguments.text("extra"),
                arguments.text("ban"),
                arguments.text("duration"),
                arguments.text("note"));
        Map<String, Object> entry =
                describe(overrides.set(request.toChange(policy, CallerKinds.limitsOf(policy, caller), caller), by));
        entry.putAll(fields("warning", kindWarning(target)));
        return entry;
    }

    /** Resets the usage, unless it is told what to remove. */
    @Nullable
    Map<String, Object> delete(List<String> path, Arguments arguments, String by) {
        String what = arguments.word("remove", "numbers", "extra", "ban", "all");
        if (what == null) {
            // A misspelt 'remove' must not reset anything. The plan is allowed, so that a look-up's URL works.
            arguments.allowOnly("remove", "plan", "id", "digest");
            reset(target(path, arguments), by);
            return null;
        }
        arguments.allowOnly("remove", "limit", "id", "digest");
        Target target = target(path, arguments);
        String limit = arguments.word(
                "limit",
                target.policy().allLimits().stream()
                        .map(rule -> rule.limit().name())
                        .toArray(String[]::new));
        return removed(overrides.removeAll(
                target.policy().name(),
                target.caller(),
                entry -> (what.equals("all") || what.equals(entry.isBan() ? "ban" : typeOf(entry)))
                        && (limit == null || entry.limit().equals(Optional.of(limit))),
                by));
    }

    Map<String, Object> list(Arguments arguments) {
        arguments.allowOnly("policy", "type", "after", "size");
        String policy = arguments.text("policy");
        // Applications that share a Redis share the list, so each shows only that of its own policies.
        Set<String> policies = policy == null
                ? registry.catalog().policies().byName().keySet()
                : Set.of(CallerNames.policy(registry, policy).name());
        String word = arguments.word("type", "numbers", "extra", "ban", "ban-by-rule");
        OverrideEntry.Type type = word == null
                ? null
                : OverrideEntry.Type.valueOf(word.toUpperCase(Locale.ROOT).replace('-', '_'));
        Overrides.Page page = overrides.list(
                entry -> (type == null || entry.type() == type) && policies.contains(entry.policy()),
                arguments.text("after"),
                arguments.count("size", 100, 1_000));
        return fields("overrides", describe(page.entries()), "total", page.total(), "next", page.next());
    }

    Map<String, Object> remove(Arguments arguments, String by) {
        arguments.allowOnly("id");
        return overrides
                .find(arguments.required("id").strip())
                .filter(entry ->
                        registry.catalog().policies().find(entry.policy()).isPresent())
                .filter(entry -> overrides.remove(entry, by))
                .map(entry -> removed(List.of(entry)))
                .orElseThrow(() -> EndpointException.notFound(
                        "There is no such override or ban. It may have ended, or someone has removed it"));
    }

    private Target target(List<String> path, Arguments arguments) {
        PolicyRule policy = CallerNames.policy(registry, path.get(0));
        Caller named = CallerNames.read(path.get(1), path.subList(2, path.size()), arguments);
        Caller caller = named.isOnlyDigest()
                ? activity.caller(overrides.digestOf(named)).orElse(named)
                : named;
        Assert.isTrue(caller.kind().equals(named.kind()), "That digest is of another kind of caller");
        Target target = new Target(
                policy,
                caller,
                SingletonSupplier.of(() -> CallerKinds.counted(policy, activity.report(CallerKinds.MOST_CALLERS))));
        // Code can spend from any policy for any kind, and the policy may have changed since an override was set.
        boolean possible = kinds.expects(policy, caller)
                || !entriesOf(target).isEmpty()
                || (CallerKinds.canName(policy, caller)
                        && (mayHaveUsed(usages(policy, caller))
                                || target.counted().obtain().contains(caller.kind())));
        Assert.isTrue(
                possible,
                () -> "No limit of the policy counts by the kind '%s'. Its kinds are %s, from the keys %s"
                        .formatted(
                                caller.kind(),
                                kinds.of(policy, target.counted().obtain()),
                                policy.keyed().stream()
                                        .map(LimitRule::key)
                                        .distinct()
                                        .toList()));
        return target;
    }

    private List<Usage> usages(PolicyRule policy, Caller caller) {
        List<Claim> claims = CallerKinds.limitsOf(policy, caller).stream()
                .map(limit -> Claim.free(limit.policy(), limit.limit(), caller))
                .toList();
        return claims.isEmpty() ? List.of() : limiter.tryAcquire(claims).usages();
    }

    /** A combination is also under the bans of its parts. */
    private List<OverrideEntry> entriesOf(Target target) {
        String policy = target.policy().name();
        Stream<OverrideEntry> partsBans = target.caller().parts().stream()
                .flatMap(part -> overrides.of(policy, part).stream())
                .filter(entry -> entry.isBan()
                        && !entry.callerKind().equals(target.caller().kind()));
        return Stream.concat(overrides.of(policy, target.caller()).stream(), partsBans)
                .toList();
    }

    private void reset(Target target, String by) {
        Assert.notEmpty(
                CallerKinds.limitsOf(target.policy(), target.caller()),
                "No limit of the policy counts by that kind alone, so it has no usage to reset");
        target.policy().allLimits().stream()
                .map(LimitRule::policy)
                .distinct()
                .forEach(limits -> limiter.reset(limits, target.caller()));
        LOG.log(
                System.Logger.Level.INFO,
                "%s reset the usage on %s for %s#%.8s"
                        .formatted(
                                LogFormatUtils.formatValue(by, true),
                                target.policy().name(),
                                target.caller().kind(),
                                overrides.digestOf(target.caller()).hex()));
    }

    /** Nothing tells a misspelt id from a quiet caller, so the operator is told what is known. */
    private @Nullable String warning(Target target, List<Usage> usages) {
        if (mayHaveUsed(usages)
                || target.caller().isOnlyDigest()
                || activity.name(overrides.digestOf(target.caller())).isPresent()) {
            return null;
        }
        return requireNonNullElse(
                kindWarning(target),
                "This caller has no usage, and this instance has not seen it lately. Check the spelling, with its capitals.");
    }

    private @Nullable String kindWarning(Target target) {
        List<String> counted = target.counted().obtain();
        List<String> known = kinds.of(target.policy(), counted);
        return known.contains(target.caller().kind()) || counted.isEmpty()
                ? null
                : "The policy has counted no '%s' lately. Check the kind: it has %s."
                        .formatted(target.caller().kind(), String.join(", ", known));
    }

    private static boolean mayHaveUsed(List<Usage> usages) {
        return usages.stream().anyMatch(usage -> !usage.known() || usage.used().orElse(0) > 0);
    }

    private static String typeOf(OverrideEntry entry) {
        return Policy.normalizeName(entry.type().name());
    }

    private Map<String, Object> removed(List<OverrideEntry> entries) {
        return fields("removed", describe(entries));
    }

    private List<Map<String, Object>> describe(List<OverrideEntry> entries) {
        return entries.stream().map(this::describe).toList();
    }

    private Map<String, Object> describe(OverrideEntry entry) {
        PolicyRule policy = registry.catalog().policies().byName().get(entry.policy());
        return Descriptions.of(entry, activity.name(entry.callerDigest()).orElse(null), policy);
    }
}
