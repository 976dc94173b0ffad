package dev.ratelimit.spring.internal.http;

/** What Spring Security does in the application. These defaults are for an application without it. */
public interface SecuritySetup {

    /** Tells whether sign-ins are reported at all. */
    default boolean reportsSignIns() {
        return false;
    }

    /** Tells whether there are tokens with claims at all. */
    default boolean hasClaims() {
        return false;
    }

    /** Tells whether there are filters that may answer a request before the last filter sees it. */
    default boolean guardsRequests() {
        return false;
    }

    /** Tells whether a password can be tried with HTTP Basic. */
    default boolean checksBasic() {
        return false;
    }

    /** Tells whether a filter answers such a request, as for a login or a token, so that it reaches no handler. */
    default boolean answersItself(String method, String path) {
        return false;
    }
}
