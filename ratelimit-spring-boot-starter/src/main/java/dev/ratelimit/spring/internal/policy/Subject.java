package dev.ratelimit.spring.internal.policy;

import dev.ratelimit.Caller;
import java.security.Principal;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A request or a method call, as far as limits ask about it. */
public interface Subject {

    /** The caller for a principal; null if there is none, or it has no name. */
    static @Nullable Caller userOf(@Nullable Principal principal) {
        String name = principal == null ? null : UserCode.call(principal, Principal::getName);
        return name == null || name.isEmpty() ? null : Caller.of("user", name);
    }

    /** The HTTP method, or null if there is no request. */
    @Nullable
    String method();

    Caller caller();

    /** Who is counted in place of a key that is missing. */
    Caller substitute();

    /** The distinct values of a key's part, other than the caller and the global key. None if it is missing. */
    List<Caller> values(Source part);

    /** The values of a cost's source. None if it is absent, and one that is no number if its resolver failed. */
    List<String> amounts(Source source);

    /** Tells whether its address is only that of a proxy, which other clients share. */
    default boolean hasProxyAddress() {
        return false;
    }

    /** For a call, the possible offences of the request that it comes from. */
    default @Nullable PossibleOffences offencesOfRequest() {
        return null;
    }
}
