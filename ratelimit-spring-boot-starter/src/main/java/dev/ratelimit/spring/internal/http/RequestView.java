package dev.ratelimit.spring.internal.http;

import dev.ratelimit.Caller;
import java.security.Principal;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the rules ask about a request. Each answer is worked out when it is asked for. Where one is not there at once, a
 * reactive stack throws, and asks the rule again later: so a rule must be safe to repeat, and let that exception pass.
 */
public interface RequestView {

    String method();

    RequestPath path();

    /** The name of the dispatcher that will serve the request, as in {@link WebStack#mappings()}; null for any other servlet. */
    @Nullable
    String dispatcher();

    /** The query as it was sent. */
    @Nullable
    String query();

    /** A header's first line. */
    @Nullable
    String header(String name);

    /** All of a header's lines. */
    List<String> headers(String name);

    Collection<String> headerNames();

    boolean hasBody();

    Connection connection();

    /** The handler that Spring would choose, or null for none. That is slow. */
    @Nullable
    ChosenHandler handler();

    /**
     * The values of a field of a form, multipart or JSON body.
     *
     * @throws InvalidRequestException if the body is too large
     */
    List<String> bodyValues(String name);

    @Nullable
    Principal principal();

    boolean hasAuthority(String authority);

    @Nullable
    Object claim(String name);

    /** The answer of the first caller resolver that has one. */
    @Nullable
    Caller resolvedCaller();

    /** A key resolver's answer; null if it has none or fails. */
    @Nullable
    String resolvedKey(String bean);

    /** A cost resolver's answer; null if it has none or fails. */
    @Nullable
    Long resolvedCost(String bean);

    boolean isExempt(String bean);

    /**
     * A handler.
     *
     * @param pattern the path template by which it was chosen, if its mapping tells
     */
    record ChosenHandler(Object handler, @Nullable String pattern) {}
}
