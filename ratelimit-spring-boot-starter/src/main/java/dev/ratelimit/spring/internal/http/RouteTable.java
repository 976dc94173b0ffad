package dev.ratelimit.spring.internal.http;

import dev.ratelimit.spring.internal.policy.Stage;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.util.pattern.PathPattern;

/** Finds the handler method of a request among one dispatcher's, mostly without asking Spring. */
final class RouteTable {

    static final RouteTable EMPTY = new RouteTable(List.of());

    /** The pattern of the route that a request takes, and the policies that it brings. */
    record Found(PathPattern pattern, List<HttpPolicy.Attachment> attachments) {}

    final List<Route> routes;

    private final PathIndex<Route> index = new PathIndex<>();
    private final Set<Stage> annotatedAt = EnumSet.noneOf(Stage.class);

    RouteTable(List<Route> routes) {
        this.routes = routes;
        routes.forEach(route -> index.add(route.pattern, route));
        Arrays.stream(Stage.values())
                .filter(stage -> isAnnotated(routes, stage))
                .forEach(annotatedAt::add);
    }

    boolean isAnnotatedAt(Stage stage) {
        return annotatedAt.contains(stage);
    }

    /** The routes that take the request's path and method. */
    List<Route> accepting(RequestView request) {
        return accepting(matching(index.candidates(request.path()), request.path()), request);
    }

    /** Finds the route, if annotations may give the filter of a stage work. */
    @Nullable
    Found find(RequestView request, Stage stage) {
        List<Route> found = index.candidates(request.path());
        if (!isAnnotated(found, stage)) {
            return null;
        }
        List<Route> accepting = accepting(new ArrayList<>(matching(found, request.path())), request);
        if (accepting.isEmpty()) {
            return unhandled(found);
        }
        if (!isAnnotated(accepting, stage)) {
            return null;
        }
        if (isCertain(accepting)) {
            return new Found(accepting.get(0).pattern, accepting.get(0).attachments);
        }
        RequestView.ChosenHandler chosen = request.handler();
        if (chosen == null) {
            return unhandled(accepting);
        }
        return accepting.stream()
                .filter(route -> chosen.handler() instanceof HandlerMethod method && route.isFor(method))
                .min(Comparator.comparing(route -> route.pattern))
                .map(route -> new Found(route.pattern, route.attachments))
                .orElse(null);
    }

    static boolean isCertain(List<Route> accepting) {
        return accepting.size() == 1 && !accepting.get(0).broad;
    }

    /** No handler runs, as for a 405. The request still spends from the named policies that all these routes have. */
    private static @Nullable Found unhandled(List<Route> routes) {
        if (routes.isEmpty()) {
            return null;
        }
        return new Found(
                routes.get(0).pattern,
                routes.get(0).attachments.stream()
                        .map(HttpPolicy.Attachment::policy)
                        .filter(policy ->
                                !policy.rule.inline() && routes.stream().allMatch(route -> route.has(policy.rule)))
                        .map(policy -> policy.byPath)
                        .toList());
    }

    private static List<Route> matching(List<Route> candidates, RequestPath path) {
        candidates.removeIf(route -> path.inDispatcher(route.pattern) == null);
        return candidates;
    }

    private static List<Route> accepting(List<Route> matching, RequestView request) {
        matching.removeIf(route -> !route.accepts(request.method()));
        return matching;
    }

    private static boolean isAnnotated(List<Route> routes, Stage stage) {
        for (Route route : routes) {
            for (HttpPolicy.Attachment attachment : route.attachments) {
                if (attachment.policy().hasWorkAt(stage)) {
                    return true;
                }
            }
        }
        return false;
    }
}
