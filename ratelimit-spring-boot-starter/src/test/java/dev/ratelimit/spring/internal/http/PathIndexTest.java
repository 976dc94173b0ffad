package dev.ratelimit.spring.internal.http;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.fixtures.Fuzz;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.http.server.PathContainer;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;

class PathIndexTest {

    private static final List<String> PATTERN_PARTS =
            List.of("/a", "/b", "/A", "/*", "/{x}", "/a*", "/?", "/{y:[ab]+}", "/é", "/", "/{z}b", "/a{w}");
    private static final List<String> PATH_PARTS =
            List.of("/a", "/b", "/A", "/ab", "/", "/%61", "/a;k=v", "/%C3%A9", "/.", "/..", "/a%2Fb", "/;k", "/%2F");

    @Test
    void theIndexNeverHidesAPatternThatMatches() {
        AtomicInteger matches = new AtomicInteger();

        Fuzz.run(60_000, random -> {
            String text = Fuzz.text(random, PATTERN_PARTS, 3)
                    + List.of("", "", "/**", "/{*rest}").get(random.nextInt(4));
            String path = Fuzz.text(random, PATH_PARTS, 4);
            if (Stream.of("{x", "{y", "{z", "{w").anyMatch(name -> text.indexOf(name) != text.lastIndexOf(name))) {
                return;
            }
            PathPattern pattern = PathPatternParser.defaultInstance.parse(text);
            PathIndex<String> index = new PathIndex<>();
            index.add(pattern, text);
            RequestPath request = RequestPath.of(path);
            boolean springMatches = pattern.matches(PathContainer.parsePath(path));

            assertThat(RequestPath.matching(pattern, request.readings.get(0)) != null)
                    .as("%s on %s", text, path)
                    .isEqualTo(springMatches);
            if (springMatches) {
                matches.incrementAndGet();
                assertThat(index.candidates(request)).as(path).containsExactly(text);
            }
        });

        assertThat(matches).hasValueGreaterThan(1000);
    }

    @Test
    void onlyOverlapsThatCannotMatterArePassedOver() {
        Random random = new Random(1);
        List<String> segments = List.of("a", "B", "c", "{x}", "*");
        for (int round = 0; round < 500; round++) {
            PathIndex<Integer> index = new PathIndex<>();
            for (int value = 0; value < 12; value++) {
                index.add(
                        random.ints(1 + random.nextInt(3), 0, segments.size())
                                .mapToObj(segments::get)
                                .collect(joining("/", "/", random.nextInt(5) == 0 ? "/**" : "")),
                        value);
            }
            int bound = random.nextInt(6);
            List<Set<Integer>> all = new ArrayList<>();
            List<Set<Integer>> heavy = new ArrayList<>();
            index.forEachOverlap(value -> 1, -1, all::add);
            index.forEachOverlap(value -> 1, bound, heavy::add);

            all.removeIf(set -> set.size() <= bound);
            assertThat(heavy).containsAll(all);
        }
    }

    @Test
    void literalsAreNotPairedWithEveryWildcard() {
        PathIndex<Integer> index = new PathIndex<>();
        IntStream.range(0, 2_000).forEach(i -> index.add(i % 2 == 0 ? "/t" + i + "/**" : "/{any}/t" + i, i));
        List<Set<Integer>> visited = new ArrayList<>();

        index.forEachOverlap(value -> 1, 256, visited::add);

        assertThat(visited).isEmpty();
        assertThat(Stream.of("/T0/x", "/x/t1", "/*/t3", "/x/{id}", "/**").map(index::overlaps))
                .containsOnly(true);
        assertThat(Stream.of("/t1", "/x/t0", "/x/t1/y", "/").map(index::overlaps))
                .containsOnly(false);
    }
}
