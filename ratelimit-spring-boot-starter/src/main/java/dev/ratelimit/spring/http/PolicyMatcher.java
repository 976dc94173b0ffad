package dev.ratelimit.spring.http;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.web.util.pattern.PathPattern;

/** Finds which of some policies apply to a request, by path or by annotation. Each is found at most once. */
final class PolicyMatcher {

    private static final class Entry {
        final HttpPolicy policy;
        final PathPattern pattern;

        Entry(HttpPolicy policy, PathPattern pattern) {
            this.policy = policy;
            this.pattern = pattern;
        }
    }

    private final PathIndex<Entry> index = new PathIndex<>();
    private final Predicate<HttpPolicy> wanted;

    PolicyMatcher(Collection<HttpPolicy> policies, Predicate<HttpPolicy> wanted) {
        this.wanted = wanted;
        policies.stream()
                .filter(wanted)
                .forEach(policy -> Stream.concat(policy.scope.paths().stream(), policy.scope.free().stream())
                        .forEach(pattern -> index.add(pattern, new Entry(policy, pattern))));
    }

    boolean isEmpty() {
        return index.isEmpty();
    }

    /**
     * Returns the matches in the order in which their policies were declared.
     *
     * @param mainDispatcher whether patterns may leave out the servlet's prefix
     */
    List<Match> match(RequestPath path, String method, RouteTable.@Nullable Fit fit, boolean mainDispatcher) {
        List<Entry> entries = index.isEmpty() ? List.of() : index.candidates(path);
        if (entries.isEmpty() && fit == null) {
            return List.of();
        }
        List<Match> matches = new ArrayList<>(2);
        if (fit != null) {
            for (HttpPolicy.Attachment attachment : fit.attachments()) {
                if (wanted.test(attachment.policy())) {
                    add(matches, attachment, fit.pattern(), path.readings, method);
                }
            }
        }
        for (Entry entry : entries) {
            add(matches, entry.policy.byPath, entry.pattern, mainDispatcher ? path.readings : path.inContext(), method);
        }
        if (matches.size() > 1) {
            matches.sort(Comparator.comparingInt(match -> match.policy().rank));
            dropFallbacks(matches, method);
        }
        return matches;
    }

    private static void dropFallbacks(List<Match> matches, String method) {
        if (matches.stream().anyMatch(match -> match.policy().fallback)
                && matches.stream()
                        .anyMatch(match -> !match.policy().fallback
                                && match.enforcedLimits(method).stream()
                                        .anyMatch(match.policy().rule.limits()::contains))) {
            matches.removeIf(match -> match.policy().fallback);
        }
    }

    /** Where a path can be read in two ways, the reading that charges more wins, so that no spelling slips through. */
    private static void add(
            List<Match> matches,
            HttpPolicy.Attachment attachment,
            PathPattern pattern,
            List<List<RequestPath.Form>> readings,
            String method) {
        for (List<RequestPath.Form> reading : readings) {
            RequestPath.Form form = RequestPath.matching(pattern, reading);
            if (form != null) {
                keepCostliest(
                        matches, new Match(attachment, charge(attachment.policy(), reading, method), pattern, form));
            }
        }
    }

    private static Match.Charge charge(HttpPolicy policy, List<RequestPath.Form> reading, String method) {
        if (!policy.rule.methods().contains(method) || RequestPath.matchesAny(policy.scope.excluded(), reading)) {
            return Match.Charge.EXCLUDED;
        }
        return RequestPath.matchesAny(policy.scope.free(), reading) ? Match.Charge.FREE : Match.Charge.COST;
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
