package dev.ratelimit.spring.internal.http;

import dev.ratelimit.spring.internal.policy.LimitRule;
import org.jspecify.annotations.Nullable;

/** How a request's authentication went, which its status does not show: a login form redirects either way. */
public final class SignIn {

    private volatile @Nullable String basicName;
    private volatile boolean basicFailed;
    private volatile boolean failed;
    private volatile boolean succeeded;

    /** Whether a success is owed to something other than credentials that only let the request in. */
    private volatile boolean succeededByContent;

    private volatile boolean byLoginFilter;

    SignIn() {}

    /** Notes accepted credentials, and whether they were a user name and a password. */
    public void recordSuccess(boolean password) {
        succeeded = true;
        succeededByContent = true;
        byLoginFilter |= password;
    }

    /** Notes that a filter has forwarded the request, as a login does to its success page. */
    public void recordForward() {
        byLoginFilter = true;
    }

    /** Notes rejected credentials, with their user name if it is known. */
    public void recordFailure(@Nullable String name) {
        failed = true;
        basicFailed |= name != null && name.equals(basicName);
    }

    /** Notes that the credentials of HTTP Basic were rejected. */
    public void recordBasicFailure() {
        recordFailure(basicName);
    }

    void triesBasic(String name) {
        basicName = name;
    }

    /** A caller's own good token, cookie or password must not buy a free guess at the name in the body. */
    void reachedHandler(boolean hasAuthorizationHeader) {
        succeededByContent &= byLoginFilter && !hasAuthorizationHeader;
    }

    boolean reported() {
        return failed || succeeded;
    }

    /** Notes a 401 or a 403 that came before the handler, with nobody signed in. */
    void recordDenial() {
        basicFailed |= !reported();
    }

    boolean basicPassed(boolean reachedHandler) {
        return !basicFailed && (reachedHandler || succeeded);
    }

    /** An {@code AuthenticationManager} may publish no events, and then only the status tells. */
    boolean basicFailed(int status) {
        return basicFailed || (status == 401 && !reported());
    }

    /**
     * One good credential must not buy a free guess at another in the same request.
     *
     * @param byName whether the limit's policy has counted a user name that the request's content gives
     */
    boolean refunds(LimitRule limit, int status, boolean byName) {
        return !(failed && status < 400)
                && limit.refundOn().covers(status, !failed && (byName ? succeededByContent : succeeded));
    }
}
