package dev.ratelimit.spring.web;

import dev.ratelimit.Decision;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.http.HttpServletRequest;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What has been decided about one request, across both filters and all its dispatches. */
public final class Exchange {

    private static final String ATTRIBUTE = Exchange.class.getName();

    /** The policies in effect when the request first met one, so that a change never shows it half of each. */
    final Rulebook rulebook;

    final List<Line> lines = new ArrayList<>(2);

    @Nullable
    Decision latest;

    @Nullable
    String requestId;

    /** The request as the last filter saw it; null if it has not come that far. */
    @Nullable
    HttpServletRequest authenticated;

    private boolean signInSucceeded;
    private boolean signInFailed;

    private Exchange(Rulebook rulebook) {
        this.rulebook = rulebook;
    }

    public static @Nullable Exchange find(ServletRequest request) {
        return (Exchange) request.getAttribute(ATTRIBUTE);
    }

    static Exchange start(ServletRequest request, Rulebook rulebook) {
        Exchange exchange = new Exchange(rulebook);
        request.setAttribute(ATTRIBUTE, exchange);
        return exchange;
    }

    public void recordSignIn(boolean succeeded) {
        signInSucceeded |= succeeded;
        signInFailed |= !succeeded;
    }

    /** One good credential must not buy a free guess at another in the same request. */
    boolean signedIn() {
        return signInSucceeded && !signInFailed;
    }

    boolean hasDecided(WebLimit limit) {
        for (Line line : lines) {
            if (line.limit().limit().equals(limit.limit())) {
                return true;
            }
        }
        return false;
    }
}
