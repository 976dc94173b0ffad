package dev.ratelimit.spring.http;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.fixtures.Fuzz;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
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
}
