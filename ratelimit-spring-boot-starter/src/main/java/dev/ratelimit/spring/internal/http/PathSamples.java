package dev.ratelimit.spring.internal.http;

import static java.util.stream.Collectors.joining;

import java.util.Arrays;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;

/** Reasons about patterns at start-up, where there is no request. */
final class PathSamples {

    static final PathPattern ANY = PathPatternParser.defaultInstance.parse("/**");

    private PathSamples() {}

    /** A path that the pattern stands for, whose open segments only a wildcard matches. */
    static String of(PathPattern pattern) {
        return Arrays.stream(PathIndex.segments(pattern.getPatternString()))
                .map(segment ->
                        PathIndex.takesTheRest(segment) ? "~1/~2/~3" : PathIndex.isLiteral(segment) ? segment : "~")
                .collect(joining("/", "/", ""));
    }
}
