package dev.ratelimit.spring.internal.http;

import dev.ratelimit.spring.internal.policy.CurrentRoute;
import dev.ratelimit.spring.internal.policy.RequestRoute;
import java.util.Comparator;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.web.util.pattern.PathPattern;

/** Finds, at most once, the route of a request that has not reached its handler. */
public final class RouteFinder implements CurrentRoute.Finder {
    private static final String EVERYTHING = "/**";

    private final HttpRules rules;
    private final RequestView request;
    private final List<Match> matches;
    private final Supplier<RequestView.@Nullable ChosenHandler> spring;
    private @Nullable RequestRoute found;

    /** Spring is asked only where the handler methods leave a doubt. */
    public RouteFinder(
            HttpRules rules,
            RequestView request,
            List<Match> matches,
            Supplier<RequestView.@Nullable ChosenHandler> spring) {
        this.rules = rules;
        this.request = request;
        this.matches = matches;
        this.spring = spring;
    }

    /** Where no route serves the request, as for a sign-in that a filter answers, a policy's pattern stands in. */
    @Override
    public RequestRoute find() {
        if (found == null) {
            String template = template(rules.routesOf(request).accepting(request), spring);
            // Static resources are mapped to everything.
            found = new RequestRoute(
                    request.method(),
                    template != null && !template.equals(EVERYTHING)
                            ? template
                            : matches.stream()
                                    .map(Match::pattern)
                                    .min(Comparator.naturalOrder())
                                    .map(PathPattern::getPatternString)
                                    .orElse(EVERYTHING));
        }
        return found;
    }

    /** The template of the route that serves a request, given those that accept it; or null. */
    static @Nullable String template(List<Route> accepting, Supplier<RequestView.@Nullable ChosenHandler> spring) {
        if (RouteTable.isCertain(accepting)) {
            return accepting.get(0).pattern.getPatternString();
        }
        RequestView.ChosenHandler chosen = spring.get();
        return chosen == null ? null : chosen.pattern();
    }
}
