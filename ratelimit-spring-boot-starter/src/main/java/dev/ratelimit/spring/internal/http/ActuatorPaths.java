package dev.ratelimit.spring.internal.http;

import dev.ratelimit.spring.internal.policy.Stage;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;
import org.springframework.util.StringUtils;

/**
 * The paths that only a policy which names them limits. A refused health probe gets the instance killed, and our own
 * endpoint is where a wrong limit or ban is undone.
 *
 * @param endpoint null unless the application's own port serves it
 */
record ActuatorPaths(List<String> probes, @Nullable String endpoint) {

    private static final boolean ACTUATOR = ClassUtils.isPresent(
            "org.springframework.boot.actuate.endpoint.annotation.Endpoint", ActuatorPaths.class.getClassLoader());

    private static final Pattern ADDITIONAL_PATH = Pattern.compile("(?i).*\\.additional[-_.]?path");

    static ActuatorPaths of(Environment environment, boolean hasEndpoint) {
        Binder binder = Binder.get(environment);
        List<String> paths = new ArrayList<>();
        if (!hasOwnPort(environment)) {
            paths.add(pathOf("health", environment));
        }
        if (binder.bind("management.endpoint.health.probes.add-additional-paths", Boolean.class)
                .orElse(false)) {
            paths.addAll(List.of("/livez", "/readyz"));
        }
        binder.bind("management.endpoint.health.group", Bindable.mapOf(String.class, String.class))
                .orElse(Map.of())
                .forEach((setting, path) -> {
                    if (ADDITIONAL_PATH.matcher(setting).matches()
                            && !(hasOwnPort(environment) && StringUtils.startsWithIgnoreCase(path, "management:"))) {
                        paths.add(path.substring(path.indexOf(':') + 1));
                    }
                });
        return new ActuatorPaths(
                ACTUATOR ? paths.stream().map(WebStack::prefix).toList() : List.of(),
                hasEndpoint && !hasOwnPort(environment) ? WebStack.prefix(pathOf("ratelimit", environment)) : null);
    }

    /** Tells whether Actuator listens on a port of its own, which no filter of the application sees. */
    static boolean hasOwnPort(Environment environment) {
        Integer port = environment.getProperty("management.server.port", Integer.class);
        return ACTUATOR
                && port != null
                && (port <= 0 || !port.equals(environment.getProperty("server.port", Integer.class, 8080)));
    }

    static String basePath(Environment environment) {
        return WebStack.prefix(environment.getProperty("management.endpoints.web.base-path", "/actuator"));
    }

    /** Removes the policies that would limit a probe. One that guards authentication stays if there are credentials to check. */
    void excludeProbes(RequestView request, List<Match> matches) {
        for (String probe : probes) {
            if (isUnder(probe, request) && Set.of("GET", "HEAD").contains(request.method())) {
                matches.removeIf(match -> !names(match.policy(), probe, request.path())
                        && !(match.policy().hasWorkAt(Stage.BEFORE_AUTHENTICATION)
                                && (request.query() != null || Credentials.areCarriedBy(request))));
            }
        }
    }

    /** For the policies that come after authentication. Those before it go on guarding the operators' passwords. */
    List<Match> excludeEndpoint(RequestView request, List<Match> matches) {
        return endpoint != null && isUnder(endpoint, request)
                ? matches.stream()
                        .filter(match -> names(match.policy(), endpoint, request.path()))
                        .toList()
                : matches;
    }

    private static String pathOf(String endpoint, Environment environment) {
        return basePath(environment) + "/"
                + environment.getProperty("management.endpoints.web.path-mapping." + endpoint, endpoint);
    }

    private static boolean isUnder(String prefix, RequestView request) {
        return request.path().isAlwaysUnder(prefix) && WebStack.MAIN.equals(request.dispatcher());
    }

    private static boolean names(HttpPolicy policy, String prefix, RequestPath path) {
        return policy.scope.paths().stream()
                .map(PathRule::pattern)
                .anyMatch(
                        pattern -> pattern.getPatternString().startsWith(prefix) && path.inDispatcher(pattern) != null);
    }
}
