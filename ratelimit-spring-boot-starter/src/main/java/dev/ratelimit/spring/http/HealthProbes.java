package dev.ratelimit.spring.http;

import dev.ratelimit.spring.policy.Stage;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/** Actuator's health paths. A refused probe gets the instance killed, so only a policy that names them limits them. */
record HealthProbes(List<String> paths) {

    private static final boolean ACTUATOR = ClassUtils.isPresent(
            "org.springframework.boot.actuate.endpoint.annotation.Endpoint", HealthProbes.class.getClassLoader());

    private record Group(@Nullable String additionalPath) {}

    static HealthProbes of(Environment environment) {
        Binder binder = Binder.get(environment);
        List<String> paths = new ArrayList<>();
        if (!hasOwnPort(environment)) {
            paths.add(basePath(environment) + "/"
                    + environment.getProperty("management.endpoints.web.path-mapping.health", "health"));
        }
        if (binder.bind("management.endpoint.health.probes.add-additional-paths", Boolean.class)
                .orElse(false)) {
            paths.addAll(List.of("/livez", "/readyz"));
        }
        binder
                .bind("management.endpoint.health.group", Bindable.mapOf(String.class, Group.class))
                .orElse(Map.of())
                .values()
                .stream()
                .flatMap(group -> Stream.ofNullable(group.additionalPath()))
                .forEach(path -> paths.add("/" + path.substring(path.indexOf(':') + 1)));
        return new HealthProbes(
                ACTUATOR
                        ? paths.stream()
                                .map(path -> path.replaceAll("/+", "/").replaceFirst("/$", ""))
                                .toList()
                        : List.of());
    }

    /** Tells whether Actuator listens on a port of its own, which no filter of the application sees. */
    static boolean hasOwnPort(Environment environment) {
        Integer port = environment.getProperty("management.server.port", Integer.class);
        return ACTUATOR
                && port != null
                && (port <= 0 || !port.equals(environment.getProperty("server.port", Integer.class, 8080)));
    }

    static String basePath(Environment environment) {
        return environment
                .getProperty("management.endpoints.web.base-path", "/actuator")
                .replaceFirst("/$", "");
    }

    /** Removes the policies that would limit a probe. One that guards authentication stays if there are credentials to check. */
    void spare(RequestView request, List<Match> matches) {
        for (String probe : paths) {
            if (request.path().isAlwaysUnder(probe)
                    && WebStack.MAIN.equals(request.dispatcher())
                    && Set.of("GET", "HEAD").contains(request.method())) {
                matches.removeIf(match -> !names(match.policy(), probe, request.path())
                        && !(match.policy().hasWorkAt(Stage.BEFORE_AUTHENTICATION)
                                && (request.query() != null || Credentials.areCarriedBy(request))));
            }
        }
    }

    private static boolean names(HttpPolicy policy, String probe, RequestPath path) {
        return policy.scope.paths().stream()
                .map(PathRule::pattern)
                .anyMatch(
                        pattern -> pattern.getPatternString().startsWith(probe) && path.inDispatcher(pattern) != null);
    }
}
