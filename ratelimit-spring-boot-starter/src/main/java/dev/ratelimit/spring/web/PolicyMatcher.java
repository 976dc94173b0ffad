package dev.ratelimit.spring.web;

import static java.util.Objects.requireNonNull;

import jakarta.servlet.http.HttpServletRequest;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.web.util.pattern.PathPattern;

/** Finds which of some policies apply to a request, by path or by annotation. Each is found at most once. */
final class PolicyMatcher {

    private static final class Entry {
        final WebPolicy policy;
        final PathPattern pattern;

        Entry(WebPolicy policy, PathPattern pattern) {
            this.policy = policy;
            this.pattern = pattern;
        }
    }

    private final PathIndex<Entry> index = new PathIndex<>();
    private final Map<String, Integer> ranks = new HashMap<>();
    private final RouteTable routes;

    PolicyMatcher(Collection<WebPolicy> policies, List<Route> routes, Predicate<WebPolicy> wanted, Handlers handlers) {
        this.routes = new RouteTable(routes, wanted, handlers);
        for (WebPolicy policy : policies) {
            ranks.put(policy.name(), ranks.size());
            if (wanted.test(policy)) {
                WebPolicy.Scope scope = policy.scope();
                Stream.concat(scope.paths().stream(), scope.free().stream())
                        .forEach(pattern -> index.add(pattern, new Entry(policy, pattern)));
            }
        }
    }

    boolean isEmpty() {
        return index.isEmpty() && routes.isEmpty();
    }

    /** Returns the matches in the order in which their policies were declared. */
    List<Match> match(HttpServletRequest request) {
        if (isEmpty()) {
            return List.of();
        }
        RequestPath path = RequestPath.of(request);
        RouteTable.Fit fit = routes.find(path, request);
        return match(path, request.getMethod(), fit);
    }

    List<Match> match(RequestPath path, String method, RouteTable.@Nullable Fit fit) {
        List<Entry> entries = index.isEmpty() ? List.of() : index.candidates(path);
        if (entries.isEmpty() && fit == null) {
            return List.of();
        }
        List<Match> matches = new ArrayList<>(2);
        if (fit != null) {
            for (Route.Attachment attachment : fit.attachments()) {
                add(matches, attachment.policy(), attachment.cost(), fit.pattern(), path, method);
            }
        }
        for (Entry entry : entries) {
            add(matches, entry.policy, entry.policy.cost(), entry.pattern, path, method);
        }
        if (matches.size() > 1) {
            matches.sort(Comparator.comparingInt(Match::rank));
        }
        return matches;
    }

    /** Where a path can be read in two ways, the reading that charges more wins, so that no spelling slips through. */
    private void add(
            List<Match> matches, WebPolicy policy, Cost cost, PathPattern pattern, RequestPath path, String method) {
        for (List<RequestPath.Form> reading : path.readings) {
            RequestPath.Form form = RequestPath.matching(pattern, reading);
            if (form != null) {
                int rank = requireNonNull(ranks.get(policy.name()));
                keepDearest(
                        matches, new Match(policy, charge(policy.scope(), reading, method), cost, rank, pattern, form));
            }
        }
    }

    private static Match.Charge charge(WebPolicy.Scope scope, List<RequestPath.Form> reading, String method) {
        if (!scope.methods().contains(method) || RequestPath.matchesAny(scope.excluded(), reading)) {
            return Match.Charge.EXCLUDED;
        }
        return RequestPath.matchesAny(scope.free(), reading) ? Match.Charge.FREE : Match.Charge.COST;
    }

    private static void keepDearest(List<Match> matches, Match match) {
        for (int i = 0; i < matches.size(); i++) {
            if (matches.get(i).rank() == match.rank()) {
                if (match.charge().compareTo(matches.get(i).charge()) < 0) {
                    matches.set(i, match);
                }
                return;
            }
        }
        matches.add(match);
    }
}
