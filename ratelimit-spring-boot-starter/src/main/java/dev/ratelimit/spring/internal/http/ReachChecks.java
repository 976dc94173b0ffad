package dev.ratelimit.spring.internal.http;

import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.spring.internal.config.AnnotatedMethod;
import dev.ratelimit.spring.internal.config.ConfigLocation;
import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.Methods;
import dev.ratelimit.spring.internal.policy.PolicyUse;
import dev.ratelimit.spring.internal.policy.Source;
import dev.ratelimit.spring.internal.policy.Stage;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.core.env.Environment;
import org.springframework.web.util.pattern.PathPattern;

/** Stops the start-up where a policy cannot meet the requests that it is meant for, and warns where it may not. */
final class ReachChecks {

    private static final Log LOG = LogFactory.getLog(ReachChecks.class);

    private final HttpRules rules;
    private final WebStack stack;
    private final Environment environment;
    private final PathIndex<String> served = new PathIndex<>();
    private final UnreachableLimits unreachable;
    private final Set<String> warnings = new LinkedHashSet<>();

    ReachChecks(HttpRules rules, WebStack stack, Environment environment) {
        this.rules = rules;
        this.stack = stack;
        this.environment = environment;
        this.unreachable = new UnreachableLimits(rules);
        Stream.concat(
                        rules.routes().stream().map(route -> route.pattern.getPatternString()),
                        stack.otherPaths().stream())
                .forEach(path -> served.add(path, path));
    }

    /** Logs the warnings that are not among those already given, and returns all. */
    Set<String> run(Set<String> given) {
        // First, as the other checks compare all the policies that one request meets with each other.
        checkDecisionSize();
        for (HttpPolicy policy : rules.policies.values()) {
            ConfigLocation location = policy.location().at("paths");
            for (PathRule path : policy.scope.paths()) {
                if (!path.methods().overlaps(policy.rule.methods())) {
                    throw location.mistake(
                            "the policy covers only %s, so it would never apply to %s %s. Remove 'methods'"
                                    .formatted(policy.rule.methods(), path.methods(), path.pattern()));
                }
                check(location, policy, path, null);
                checkServed(location, path.pattern());
            }
        }
        for (Route route : rules.routes()) {
            for (HttpPolicy.Attachment attachment : route.attachments) {
                check(
                        route.mapping.target().location(),
                        attachment.policy(),
                        new PathRule(Methods.ALL, route.pattern),
                        route);
                checkMethods(attachment, route);
            }
        }
        warnings.stream().filter(warning -> !given.contains(warning)).forEach(LOG::warn);
        return warnings;
    }

    private void check(ConfigLocation location, HttpPolicy policy, PathRule path, @Nullable Route route) {
        PathPattern pattern = path.pattern();
        checkVariables(location, policy, pattern);
        for (String method : Methods.KNOWN) {
            if ((route == null ? path.methods().contains(method) : route.accepts(method))
                    && policy.rule.limits().stream()
                            .anyMatch(limit -> policy.byPath.use().covers(limit, method))
                    && policy.stage == Stage.AFTER_AUTHENTICATION
                    && !pattern.hasPatternSyntax()
                    && stack.security().answersItself(method, pattern.getPatternString())) {
                throw location.mistake(
                        "Spring Security answers %s %s itself, so this limit would never see it. Use a policy with stage: before-authentication"
                                .formatted(method, pattern));
            }
        }
        unreachable.find(policy, pattern, route).forEach(warnings::add);
    }

    /** A variable that the pattern lacks would count every request by address. */
    private static void checkVariables(ConfigLocation location, HttpPolicy policy, PathPattern pattern) {
        for (LimitRule limit : policy.rule.allLimits()) {
            for (Source part : limit.key().parts()) {
                if (part.type() == Source.Type.PATH
                        && !limit.expectsMissingKeys()
                        && !Pattern.compile("\\{\\*?" + Pattern.quote(part.name()) + "[:}]")
                                .matcher(pattern.getPatternString())
                                .find()) {
                    throw location.mistake(
                            "the limit '%s' counts by %s, but %s has no such variable. Correct the name, add {%s}, or set on-missing-key"
                                    .formatted(limit.limit().name(), part, pattern, part.name()));
                }
            }
        }
    }

    private void checkServed(ConfigLocation location, PathPattern pattern) {
        String path = pattern.getPatternString();
        if (served.overlaps(path)
                || Methods.KNOWN.stream().anyMatch(method -> stack.security().answersItself(method, path))) {
            return;
        }
        String actuator = ActuatorPaths.basePath(environment);
        if (ActuatorPaths.hasOwnPort(environment)
                && !actuator.isEmpty()
                && (path + "/").startsWith(actuator + "/")
                && !stack.hasUnlistedRoutes()) {
            throw location.mistake(
                    path
                            + " is served on management.server.port, where no limit applies. Remove the path, or serve Actuator on the main port");
        }
        if (!stack.contextPath().isEmpty() && (path + "/").startsWith(stack.contextPath() + "/")) {
            warnings.add(location.name() + ": paths are matched without the context path, so " + path
                    + " may match nothing");
        } else if (!stack.hasUnlistedRoutes() && !stack.expectsMoreHandlers()) {
            warnings.add(
                    location.name() + ": " + path
                            + " matches no route of the application. Unless a filter or a static resource serves it, correct the path");
        }
    }

    /** On a class, a policy for writes is meant to pass over the reading methods. */
    private static void checkMethods(HttpPolicy.Attachment attachment, Route route) {
        PolicyUse use = attachment.use();
        Set<String> methods = route.mapping.methods();
        boolean onMethod = AnnotatedMethod.annotationsOn(route.mapping.target().method()).stream()
                .flatMap(List::stream)
                .anyMatch(annotation -> Policy.normalizeName(annotation.value())
                        .equals(use.policy().name()));
        if (onMethod
                && !methods.isEmpty()
                && methods.stream()
                        .noneMatch(method ->
                                use.policy().allLimits().stream().anyMatch(limit -> use.covers(limit, method)))) {
            throw route.mapping
                    .target()
                    .location()
                    .mistake("no limit of the policy '%s' covers %s. Widen its methods"
                            .formatted(use.policy().name(), methods));
        }
    }

    private void checkDecisionSize() {
        PathIndex<HttpPolicy> index = new PathIndex<>();
        rules.policies
                .values()
                .forEach(policy -> Stream.concat(policy.scope.paths().stream(), policy.scope.free().stream())
                        .forEach(path -> index.add(path.pattern(), policy)));
        rules.routes()
                .forEach(route ->
                        route.attachments.forEach(attachment -> index.add(route.pattern, attachment.policy())));
        index.forEachOverlap(policy -> policy.rule.limits().size(), RateLimiter.MAX_CLAIMS, policies -> {
            for (Stage stage : Stage.values()) {
                for (String method : Methods.KNOWN) {
                    long limits = policies.stream()
                            .filter(policy -> policy.stage == stage)
                            .flatMap(policy -> policy.rule.limits().stream()
                                    .filter(limit -> policy.byPath.use().covers(limit, method)))
                            .count();
                    if (limits > RateLimiter.MAX_CLAIMS) {
                        throw policies.iterator()
                                .next()
                                .location()
                                .mistake(
                                        "one request can meet %d limits of %d policies, and a decision holds at most %d. Narrow their paths, or remove limits"
                                                .formatted(limits, policies.size(), RateLimiter.MAX_CLAIMS));
                    }
                }
            }
        });
    }
}
