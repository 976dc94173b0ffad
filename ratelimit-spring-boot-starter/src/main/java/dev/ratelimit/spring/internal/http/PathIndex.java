package dev.ratelimit.spring.internal.http;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;
import org.springframework.web.util.pattern.PathPattern;

/**
 * Narrows many path patterns down to the few that could match, in time that depends only on the path's length. It is
 * a tree of segments that ignores letter case and what a wildcard demands, so the patterns have the last word.
 */
final class PathIndex<T> {

    private final Map<String, PathIndex<T>> literals = new HashMap<>();
    private @Nullable PathIndex<T> wildcard;
    private final List<T> endingHere = new ArrayList<>();
    private final List<T> takingTheRest = new ArrayList<>();
    private boolean empty = true;

    void add(PathPattern pattern, T value) {
        add(pattern.getPatternString(), value);
    }

    void add(String pattern, T value) {
        empty = false;
        PathIndex<T> node = this;
        for (String segment : segments(pattern)) {
            if (takesTheRest(segment)) {
                node.takingTheRest.add(value);
                return;
            }
            if (isLiteral(segment)) {
                node = node.literals.computeIfAbsent(segment.toLowerCase(Locale.ROOT), name -> new PathIndex<>());
            } else {
                node.wildcard = requireNonNullElse(node.wildcard, new PathIndex<>());
                node = node.wildcard;
            }
        }
        // A final * also matches a path that ends in the slash before it.
        node.endingHere.add(value);
        if (pattern.endsWith("/*")) {
            add(pattern.substring(0, pattern.length() - 1), value);
        }
    }

    boolean isEmpty() {
        return empty;
    }

    /** Returns each value at most once. */
    List<T> candidates(RequestPath path) {
        List<T> found = new ArrayList<>(0);
        for (List<RequestPath.Form> reading : path.readings) {
            for (RequestPath.Form form : reading) {
                collect(form.decoded(), 0, found);
            }
        }
        return found;
    }

    /** Tells whether some path may match both this pattern and one of the index. It errs towards yes. */
    boolean overlaps(String pattern) {
        return !empty && overlaps(segments(pattern), 0);
    }

    private boolean overlaps(String[] segments, int at) {
        if (!takingTheRest.isEmpty() || (at < segments.length && takesTheRest(segments[at]))) {
            return true;
        }
        if (at == segments.length) {
            return !endingHere.isEmpty();
        }
        Stream<PathIndex<T>> named = isLiteral(segments[at])
                ? Stream.ofNullable(literals.get(segments[at].toLowerCase(Locale.ROOT)))
                : literals.values().stream();
        return Stream.concat(Stream.ofNullable(wildcard), named).anyMatch(node -> node.overlaps(segments, at + 1));
    }

    /**
     * Passes on each set of values that one path can lead to, if together they may weigh more than a bound. All sets would
     * be too many: each literal segment pairs with each pattern that has a wildcard in its place.
     */
    void forEachOverlap(ToLongFunction<T> weight, long bound, Consumer<Set<T>> sets) {
        Map<PathIndex<T>, Long> heaviest = new HashMap<>();
        weigh(weight, heaviest);
        walk(
                List.of(this),
                Set.of(),
                (nodes, inherited) -> nodes.stream()
                                        .mapToLong(node -> heaviest.getOrDefault(node, 0L))
                                        .sum()
                                + inherited.stream().mapToLong(weight).sum()
                        > bound,
                sets);
    }

    /** Notes, for this node and each beneath it, a weight that the values of no path from there on exceed. */
    private long weigh(ToLongFunction<T> weight, Map<PathIndex<T>, Long> heaviest) {
        long deeper = literals.values().stream()
                        .mapToLong(node -> node.weigh(weight, heaviest))
                        .max()
                        .orElse(0)
                + (wildcard == null ? 0 : wildcard.weigh(weight, heaviest));
        long most = takingTheRest.stream().mapToLong(weight).sum()
                + Math.max(endingHere.stream().mapToLong(weight).sum(), deeper);
        heaviest.put(this, most);
        return most;
    }

    private static <T> void walk(
            List<PathIndex<T>> nodes,
            Set<T> inherited,
            BiPredicate<List<PathIndex<T>>, Set<T>> matters,
            Consumer<Set<T>> sets) {
        if (!matters.test(nodes, inherited)) {
            return;
        }
        Set<T> beneath = new LinkedHashSet<>(inherited);
        nodes.forEach(node -> beneath.addAll(node.takingTheRest));
        Set<T> here = new LinkedHashSet<>(beneath);
        nodes.forEach(node -> here.addAll(node.endingHere));
        sets.accept(here);
        List<PathIndex<T>> wildcards =
                nodes.stream().flatMap(node -> Stream.ofNullable(node.wildcard)).toList();
        if (!wildcards.isEmpty()) {
            walk(wildcards, beneath, matters, sets);
        }
        nodes.stream()
                .flatMap(node -> node.literals.keySet().stream())
                .distinct()
                .forEach(segment -> walk(
                        Stream.concat(
                                        wildcards.stream(),
                                        nodes.stream().flatMap(node -> Stream.ofNullable(node.literals.get(segment))))
                                .toList(),
                        beneath,
                        matters,
                        sets));
    }

    static String[] segments(String pattern) {
        return StringUtils.tokenizeToStringArray(pattern, "/", false, true);
    }

    static boolean isLiteral(String segment) {
        return segment.chars().noneMatch(c -> c == '{' || c == '*' || c == '?');
    }

    static boolean takesTheRest(String segment) {
        return segment.contains("**") || segment.contains("{*");
    }

    private void collect(String path, int from, List<T> found) {
        addNew(takingTheRest, found);
        int start = from;
        while (start < path.length() && path.charAt(start) == '/') {
            start++;
        }
        if (start == path.length()) {
            addNew(endingHere, found);
            return;
        }
        int slash = path.indexOf('/', start);
        int end = slash < 0 ? path.length() : slash;
        PathIndex<T> literal = literals.isEmpty()
                ? null
                : literals.get(path.substring(start, end).toLowerCase(Locale.ROOT));
        if (literal != null) {
            literal.collect(path, end, found);
        }
        if (wildcard != null) {
            wildcard.collect(path, end, found);
        }
    }

    private static <T> void addNew(List<T> values, List<T> found) {
        for (T value : values) {
            if (!found.contains(value)) {
                found.add(value);
            }
        }
    }
}
