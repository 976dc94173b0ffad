package dev.ratelimit.spring.http;

import static java.util.stream.Collectors.joining;

import java.util.Arrays;
import org.springframework.util.StringUtils;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;

/** Reasons about patterns at start-up, where there is no request. */
final class PathSamples {

    static final PathPattern ANY = PathPatternParser.defaultInstance.parse("/**");

    private PathSamples() {}

    /** A path that the pattern stands for, whose open segments only a wildcard matches. */
    static String of(PathPattern pattern) {
        return Arrays.stream(segments(pattern.getPatternString()))
                .map(segment ->
                        PathIndex.takesTheRest(segment) ? "~1/~2/~3" : PathIndex.isLiteral(segment) ? segment : "~")
                .collect(joining("/", "/", ""));
    }

    /** Tells whether some path may match both. It errs towards yes. */
    static boolean overlap(String one, String other) {
        String[] left = segments(one);
        String[] right = segments(other);
        for (int i = 0; i < Math.max(left.length, right.length); i++) {
            if ((i < left.length && PathIndex.takesTheRest(left[i]))
                    || (i < right.length && PathIndex.takesTheRest(right[i]))) {
                return true;
            }
            if (i >= left.length
                    || i >= right.length
                    || (PathIndex.isLiteral(left[i])
                            && PathIndex.isLiteral(right[i])
                            && !left[i].equalsIgnoreCase(right[i]))) {
                return false;
            }
        }
        return true;
    }

    private static String[] segments(String pattern) {
        return StringUtils.tokenizeToStringArray(pattern, "/");
    }
}
