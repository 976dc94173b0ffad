package dev.ratelimit.spring.internal.http;

import java.util.Arrays;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.springframework.util.StringUtils;

/**
 * A browser's CORS preflight is free, so it must be of no use to anyone else. A request that has what a browser never
 * puts in one is an ordinary request. And since a proxy may add any header, a policy that guards authentication hides
 * the unknown ones, and the query, from the filters that check credentials.
 */
public final class Preflights {

    private static final Pattern HARMLESS = Pattern.compile(
            "(?i)host|origin|referer|user-agent|connection|te|priority|pragma|cache-control|dnt|via|forwarded"
                    + "|accept(-encoding|-language)?|access-control-request-[a-z-]+|sec-(fetch|ch|gpc)[a-z-]*|content-length"
                    + "|x-forwarded-(for|host|port|proto|prefix|ssl)|x-real-ip|x-request-id|traceparent|tracestate|b3|x-b3-[a-z]+");

    private Preflights() {}

    /** Tells whether a browser could have sent the request as a preflight. */
    public static boolean isFree(RequestView request) {
        if (!request.method().equals("OPTIONS")
                || request.header("Origin") == null
                || request.header("Access-Control-Request-Method") == null) {
            return false;
        }
        // A browser asks for the headers that it wants to send, and leaves them out.
        Stream<String> asked = request.headers("Access-Control-Request-Headers").stream()
                .flatMap(list -> Arrays.stream(StringUtils.tokenizeToStringArray(list, ",")));
        return !request.hasBody()
                && !Credentials.areCarriedBy(request)
                && asked.allMatch(name -> isHarmless(name) || request.header(name) == null);
    }

    /** Tells whether a free preflight must be stripped of its query, and of the headers that are not harmless. */
    public static boolean mustBeStripped(HttpRules rules, RequestView request) {
        return rules.match(request).stream()
                .anyMatch(match -> match.charge() != Match.Charge.EXCLUDED
                        && match.policy().guardsAuthentication());
    }

    public static boolean isHarmless(String header) {
        return HARMLESS.matcher(header).matches();
    }
}
