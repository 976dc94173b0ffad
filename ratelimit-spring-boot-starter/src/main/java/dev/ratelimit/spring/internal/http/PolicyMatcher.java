package dev.ratelimit.spring.internal.http;

import dev.ratelimit.spring.internal.policy.Methods;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds which of some policies apply to a request, by path or by annotation. Each is found at most once. */
final class PolicyMatcher {

    private static final class Entry {
        final HttpPolicy policy;
        final PathRule path;

        Entry(HttpPolicy policy, PathRule path) {
            this.policy = policy;
            this.path = path;
        }
    }

    private final PathIndex<Entry> index = new PathIndex<>();
    private final Predicate<HttpPolicy> wanted;

    PolicyMatcher(Collection<HttpPolicy> policies, Predicate<HttpPolicy> wanted) {
        this.wanted = wanted;
        policies.stream()
                .filter(wanted)
                .forEach(policy -> Stream.concat(policy.scope.paths().stream(), policy.scope.free().stream())
                        .forEach(path -> index.add(path.pattern(), new Entry(policy, path))));
    }

    boolean isEmpty() {
        return index.isEmpty();
    }

    /**
     * Returns the matches in the order in which their policies were declared.
     *
     * @param mainDispatcher whether patterns may leave out the servlet's prefix
     */
    List<Match> match(RequestPath path, String method, RouteTable.@Nullable Found route, boolean mainDispatcher) {
        List<Entry> entries = index.isEmpty() ? List.of() : index.candidates(path);
        if (entries.isEmpty() && route == null) {
            return List.of();
        }
        List<Match> matches = new ArrayList<>(2);
        if (route != null) {
            for (HttpPolicy.Attachment attachment : route.attachments()) {
                if (wanted.test(attachment.policy())) {
                    add(matches, attachment, new PathRule(Methods.ALL, route.pattern()), path.readings, method);
                }
            }
        }
        for (Entry entry : entries) {
            add(matches, entry.policy.byPath, entry.path, mainDispatcher ? path.readings : path.inContext(), method);
        }
        if (matches.size() > 1) {
            matches.sort(Comparator.comparingInt(match -> match.policy().rank));
            dropFallbacks(matches, method);
        }
        return matches;
    }

    private static void dropFallbacks(List<Match> matches, String method) {
        for (int i = matches.size() - 1; i >= 0; i--) {
            Match candidate = matches.get(i);
            if (candidate.policy().fallback
                    && matches.stream().anyMatch(other -> displaces(other, candidate, method))) {
                matches.remove(i);
            }
        }
    }

    private static boolean displaces(Match other, Match fallback, String method) {
        return !other.policy().fallback
                && !guards(other, fallback)
                && other.enforcedLimits(method).stream()
                        .anyMatch(other.policy().rule.limits()::contains);
    }

    /** A policy that is as wide as a fallback would leave it no request at all, so the two are meant to add up. */
    private static boolean guards(Match other, Match fallback) {
        return other.charge() == Match.Charge.COST
                && other.isByPath()
                && fallback.isByPath()
                && other.rule().covers(fallback.rule())
                && other.policy()
                        .rule
                        .methods()
                        .containsAll(fallback.policy().rule.methods());
    }

    /** Where a path can be read in two ways, the reading that charges more wins, so that no spelling slips through. */
    private static void add(
            List<Match> matches,
            HttpPolicy.Attachment attachment,
            PathRule path,
            List<List<RequestPath.Form>> readings,
            String method) {
        for (List<RequestPath.Form> reading : readings) {
            RequestPath.Form form = RequestPath.matching(path.pattern(), reading);
            if (form != null) {
                Match.Charge charge = path.methods().contains(method)
                        ? charge(attachment.policy(), reading, method)
                        : Match.Charge.EXCLUDED;
                keepCostliest(matches, new Match(attachment, charge, path, form));
            }
        }
    }

    private static Match.Charge charge(HttpPolicy policy, List<RequestPath.Form> reading, String method) {
        if (!policy.rule.methods().contains(method) || PathRule.anyMatches(policy.scope.excluded(), method, reading)) {
            return Match.Charge.EXCLUDED;
        }
        return PathRule.anyMatches(policy.scope.free(), method, reading) ? Match.Charge.FREE : Match.Charge.COST;
    }

    private static void keepCostliest(List<Match> matches, Match match) {
        for (int i = 0; i < matches.size(); i++) {
            if (matches.get(i).policy().rank == match.policy().rank) {
                if (match.charge().compareTo(matches.get(i).charge()) < 0) {
                    matches.set(i, match);
                }
                return;
            }
        }
        matches.add(match);
    }
}
