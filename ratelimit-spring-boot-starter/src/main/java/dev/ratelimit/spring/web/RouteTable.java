package dev.ratelimit.spring.web;

import jakarta.servlet.http.HttpServletRequest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.servlet.HandlerExecutionChain;
import org.springframework.web.util.pattern.PathPattern;

/** Finds the policies that annotations attach to a request, mostly without asking Spring MVC. */
final class RouteTable {

    /** The pattern of the route that a request takes, and the policies that it brings. */
    record Fit(PathPattern pattern, List<Route.Attachment> attachments) {}

    private static final class Entry {
        final Route route;
        final List<Route.Attachment> attachments;

        /** Such a pattern also matches paths that another handler mapping may serve first. */
        final boolean broad;

        Entry(Route route, Predicate<WebPolicy> wanted, boolean contested) {
            this.route = route;
            this.attachments = route.attachments().stream()
                    .filter(it -> wanted.test(it.policy()))
                    .toList();
            String pattern = route.pattern().getPatternString();
            this.broad = (contested && route.pattern().hasPatternSyntax())
                    || PathIndex.takesTheRest(pattern)
                    || Arrays.stream(StringUtils.tokenizeToStringArray(pattern, "/"))
                            .noneMatch(PathIndex::isLiteral);
        }

        Fit fit() {
            return new Fit(route.pattern(), attachments);
        }
    }

    private final PathIndex<Entry> index = new PathIndex<>();
    private final Handlers handlers;

    RouteTable(List<Route> routes, Predicate<WebPolicy> wanted, Handlers handlers) {
        this.handlers = handlers;
        List<Entry> entries = routes.stream()
                .map(route -> new Entry(route, wanted, handlers.haveRouterFunctions()))
                .toList();
        if (isAnnotated(entries)) {
            entries.forEach(entry -> index.add(entry.route.pattern(), entry));
        }
    }

    boolean isEmpty() {
        return index.isEmpty();
    }

    @Nullable
    Fit find(RequestPath path, HttpServletRequest request) {
        List<Entry> entries = index.isEmpty() ? List.of() : index.candidates(path);
        if (!isAnnotated(entries)) {
            return null;
        }
        entries.removeIf(entry -> !matches(entry, path));
        List<Entry> accepting = new ArrayList<>(entries);
        accepting.removeIf(entry -> !entry.route.accepts(request.getMethod()));
        if (accepting.isEmpty()) {
            return unhandled(entries);
        }
        if (!isAnnotated(accepting)) {
            return null;
        }
        if (accepting.size() == 1 && !accepting.get(0).broad) {
            return accepting.get(0).fit();
        }
        HandlerExecutionChain chain = handlers.find(request);
        if (chain == null) {
            return unhandled(accepting);
        }
        return accepting.stream()
                .filter(entry -> chain.getHandler() instanceof HandlerMethod chosen && entry.route.isFor(chosen))
                .min(Comparator.comparing(entry -> entry.route.pattern()))
                .map(Entry::fit)
                .orElse(null);
    }

    /** No handler runs, as for a 405. The request still spends from the named policies that all these routes have. */
    private static @Nullable Fit unhandled(List<Entry> entries) {
        if (entries.isEmpty()) {
            return null;
        }
        List<Route.Attachment> shared = entries.get(0).attachments.stream()
                .map(Route.Attachment::policy)
                .filter(policy -> !policy.inline())
                .filter(policy -> entries.stream()
                        .allMatch(entry -> entry.attachments.stream()
                                .anyMatch(it -> it.policy().name().equals(policy.name()))))
                .map(policy -> new Route.Attachment(policy, policy.cost()))
                .toList();
        return new Fit(entries.get(0).route.pattern(), shared);
    }

    private static boolean matches(Entry entry, RequestPath path) {
        for (List<RequestPath.Form> reading : path.readings) {
            if (RequestPath.matching(entry.route.pattern(), reading) != null) {
                return true;
            }
        }
        return false;
    }

    private static boolean isAnnotated(List<Entry> entries) {
        for (Entry entry : entries) {
            if (!entry.attachments.isEmpty()) {
                return true;
            }
        }
        return false;
    }
}
