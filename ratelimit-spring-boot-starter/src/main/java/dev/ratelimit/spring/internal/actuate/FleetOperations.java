package dev.ratelimit.spring.internal.actuate;

import static dev.ratelimit.spring.internal.actuate.Descriptions.fields;

import dev.ratelimit.spring.SharedPolicies;
import dev.ratelimit.spring.internal.config.PolicyRegistry;
import dev.ratelimit.spring.internal.fleet.Activity;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The endpoint's operations on all instances: their traffic, and the policies that they run. */
public final class FleetOperations {

    private static final Activity.Ranking NOBODY = new Activity.Ranking(List.of(), 0, 0);
    private static final Activity.OfPolicy QUIET = new Activity.OfPolicy(List.of(), NOBODY, NOBODY);

    private final PolicyRegistry registry;
    private final SharedPolicies shared;
    private final Activity activity;
    private final CallerKinds kinds;

    public FleetOperations(PolicyRegistry registry, SharedPolicies shared, Activity activity, CallerKinds kinds) {
        this.registry = registry;
        this.shared = shared;
        this.activity = activity;
        this.kinds = kinds;
    }

    /** Each policy's totals, and the details of one policy or of all. */
    Map<String, Object> activity(Arguments arguments) {
        arguments.allowOnly("policy", "size");
        String wanted = arguments.text("policy");
        String only =
                wanted == null ? null : CallerNames.policy(registry, wanted).name();
        int size = arguments.count("size", 10, CallerKinds.MOST_CALLERS);
        Activity.Report report = activity.report(CallerKinds.MOST_CALLERS);
        Map<String, Object> policies = new LinkedHashMap<>();
        registry.catalog().policies().byName().forEach((name, policy) -> {
            Activity.OfPolicy seen = report.policies().getOrDefault(name, QUIET);
            Map<String, Object> shown = fields(
                    "admitted",
                            seen.traffic().stream()
                                    .mapToLong(Activity.Point::admitted)
                                    .sum(),
                    "refused",
                            seen.traffic().stream()
                                    .mapToLong(Activity.Point::refused)
                                    .sum());
            if (only == null || only.equals(name)) {
                shown.putAll(fields(
                        "traffic",
                                seen.traffic().stream()
                                        .map(FleetOperations::describe)
                                        .toList(),
                        "busiest", describe(seen.busiest(), size),
                        "mostRefused", describe(seen.mostRefused(), size),
                        "kinds", kinds.of(policy, CallerKinds.counted(policy, report)),
                        "otherKinds", kinds.isOpen(policy)));
            }
            policies.put(name, shown);
        });
        return fields(
                "complete", report.complete(),
                "instances", report.instances(),
                "callersSince", report.callersSince(),
                "policies", policies);
    }

    Map<String, Object> status(Arguments arguments) {
        arguments.allowOnly();
        SharedPolicies.Status status = shared.status();
        SharedPolicies.Version latest = status.latest();
        return fields(
                "complete", status.complete(),
                "latest", latest == null ? null : describe(latest),
                "instances",
                        status.instances().stream()
                                .map(FleetOperations::describe)
                                .toList());
    }

    Map<String, Object> publish(Arguments arguments, String by) {
        arguments.allowOnly("policies");
        checkEnabled();
        return describe(shared.publish(arguments.required("policies"), by));
    }

    Map<String, Object> returnToDeployed(Arguments arguments, String by) {
        arguments.allowOnly();
        checkEnabled();
        return describe(shared.returnToDeployed(by));
    }

    private void checkEnabled() {
        if (!registry.catalog().policies().enabled()) {
            throw new EndpointException(
                    409, "Limiting is turned off on this instance. Use another, or set ratelimit.enabled");
        }
    }

    private static Map<String, Object> describe(Activity.Point point) {
        return fields("start", point.start(), "admitted", point.admitted(), "refused", point.refused());
    }

    private static Map<String, Object> describe(Activity.Ranking ranking, int size) {
        return fields(
                "total", ranking.total(),
                "error", ranking.error(),
                "callers",
                        ranking.callers().stream()
                                .limit(size)
                                .map(row -> fields(
                                        "caller", Descriptions.caller(row.kind(), row.digest(), row.name()),
                                        "count", row.count(),
                                        "error", row.error()))
                                .toList());
    }

    private static Map<String, Object> describe(SharedPolicies.Version version) {
        return fields(
                "version", version.number(), "deployed", version.deployed(), "at", version.at(), "by", version.by());
    }

    private static Map<String, Object> describe(SharedPolicies.Instance instance) {
        return fields(
                "name", instance.name(),
                "self", instance.self(),
                "source", instance.source(),
                "version", instance.version() == 0 ? null : instance.version(),
                "problem", instance.problem(),
                "reportedAt", instance.reportedAt());
    }
}
