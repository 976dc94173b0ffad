package dev.ratelimit.spring.internal.http;

import static java.util.stream.Collectors.joining;

import java.util.Arrays;
import java.util.Collection;
import java.util.stream.Stream;
import org.springframework.util.StringUtils;

/** Lets a page on another origin read the limit headers. That grants nothing to an origin which may not read the response. */
public final class ExposedHeaders {

    public static final String NAME = "Access-Control-Expose-Headers";

    private ExposedHeaders() {}

    /** The header's one line, with more names in it. */
    public static String merge(Collection<String> present, String more) {
        return Stream.concat(present.stream(), Stream.of(more))
                .flatMap(list -> Arrays.stream(StringUtils.tokenizeToStringArray(list, ",")))
                .distinct()
                .collect(joining(", "));
    }
}
