package dev.ratelimit.spring.internal.http;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElseGet;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Decision;
import dev.ratelimit.Limit;
import dev.ratelimit.spring.Costs;
import dev.ratelimit.spring.RateLimitExceededException;
import dev.ratelimit.spring.internal.policy.AppliedLimit;
import dev.ratelimit.spring.internal.policy.Charges;
import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.PossibleOffences;
import dev.ratelimit.spring.internal.policy.ResponseForm;
import dev.ratelimit.spring.internal.policy.Source;
import dev.ratelimit.spring.internal.policy.UserCode;
import java.security.Principal;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What has been decided about one request, across both filters and all its dispatches. */
public final class RequestState {

    /** The name of the request attribute that holds it. */
    public static final String ATTRIBUTE = RequestState.class.getName();

    /** The status of a request that was abandoned before it had one. No outcome covers it, so nothing is refunded. */
    public static final int NO_STATUS = 0;

    private static final String REQUEST_ID = "X-Request-ID";

    /** The policies in effect when the request first met one, so that a change never shows it half of each. */
    final HttpRules rules;

    final Charges charges;

    /** The attempt with HTTP Basic, which is settled as soon as its outcome is known. */
    @Nullable
    Charges basic;

    @Nullable
    Decision latest;

    private final SignIn signIn = new SignIn();
    private @Nullable String requestId;
    private volatile @Nullable PossibleOffences offences;
    /** Those that the attempt with HTTP Basic has added, until it turns out to be good. */
    private @Nullable PossibleOffences offencesOfBasic;

    private volatile @Nullable RequestView firstHandled;

    public RequestState(HttpRules rules) {
        this.rules = rules;
        this.charges = new Charges(rules.catalog.policies());
    }

    public HttpRules rules() {
        return rules;
    }

    public SignIn signIn() {
        return signIn;
    }

    public Costs costs() {
        return charges;
    }

    public Charges charges() {
        return charges;
    }

    /** Tells whether it holds a slot or a reservation, for whose sake the client's next request could be refused. */
    public boolean holdsReservations() {
        return charges.needsSettlement()
                && charges.applied().stream()
                        .map(applied -> applied.usage().limit())
                        .anyMatch(limit -> limit.algorithm() == Algorithm.CONCURRENCY
                                || !limit.unit().equals(Limit.REQUESTS));
    }

    /** Gives the request an id if a policy asks for one. The client's own is never echoed: it need not be unique, or harmless. */
    public void identify(List<Match> matches, Function<String, @Nullable String> responseHeaders) {
        for (Match match : matches) {
            if (requestId == null && match.policy().requestId) {
                requestId = requireNonNullElseGet(responseHeaders.apply(REQUEST_ID), RequestState::randomId);
            }
        }
    }

    /** Notes that the request has passed authentication, and come to the last filter. */
    public void reachHandler(RequestView request) {
        if (firstHandled == null) {
            firstHandled = request;
            // Read now, since a container changes the request for a forward.
            request.path();
            if (basic != null || signIn.reported()) {
                signIn.reachedHandler(request.header("Authorization") != null);
                var unused = settleBasic(NO_STATUS);
                dropOffencesOfGoodBasic();
            }
        }
    }

    /** Who the last filter saw signed in, by whatever means; null if nobody, or if the request has not come that far. */
    public @Nullable Principal principalAtHandler() {
        RequestView request = firstHandled;
        return request == null ? null : request.principal();
    }

    /** Notes a 401 or a 403, and tells which decision it leads to, if any. A signed-in caller's 403 spends like any other request. */
    public HttpLimiter.@Nullable Phase denied(int status, boolean signedIn, boolean staleCredentials) {
        if (!signedIn && !hasReachedHandler()) {
            signIn.recordDenial();
        }
        if (!signedIn && !staleCredentials) {
            return status == 401 ? HttpLimiter.Phase.FAILED_AUTHENTICATION : HttpLimiter.Phase.ANONYMOUS_DENIAL;
        }
        dropOffencesOfGoodBasic();
        PossibleOffences noted = offences;
        if (noted != null && staleCredentials) {
            noted.clear();
        }
        return status == 403 && signedIn && !hasReachedHandler() ? HttpLimiter.Phase.AFTER_AUTHENTICATION : null;
    }

    /** Tells whether a filter has served the request, as opposed to turning it away. */
    public boolean wasServedByFilter(int status, BooleanSupplier isSecurityUrl) {
        return !hasReachedHandler() && (status / 100 == 2 || (status != 403 && isSecurityUrl.getAsBoolean()));
    }

    public boolean hasReachedHandler() {
        return firstHandled != null;
    }

    /**
     * Leaves out the policies that a forward to a view or a static page meets only because their pattern covers the
     * original request too, which has been charged or excluded already.
     */
    public List<Match> withoutRepeats(List<Match> matches, RequestView forward) {
        RequestView original = firstHandled;
        if (original == null || !rules.routesOf(forward).accepting(forward).isEmpty()) {
            return matches;
        }
        return matches.stream()
                .filter(match -> RequestPath.matching(
                                match.pattern(), original.path().readings.get(0))
                        == null)
                .toList();
    }

    /** Passes on the request id, and the headers that describe all decisions so far. */
    public void headers(BiConsumer<String, String> headers) {
        if (requestId != null) {
            headers.accept(REQUEST_ID, requestId);
        }
        if (latest != null) {
            LimitHeaders.write(charges.applied(), latest, headers);
        }
    }

    /** Passes on the names of all headers that earlier decisions may have set, which a later one may describe otherwise. */
    public void headerNames(Consumer<String> names) {
        for (AppliedLimit applied : charges.applied()) {
            ResponseForm form = applied.rule().response();
            form.headers().names().forEach(names);
            form.extraHeaders().forEach(header -> names.accept(header.name()));
        }
    }

    public boolean needsSettlement() {
        return charges.needsSettlement() || basic != null || offences != null;
    }

    /** Counts the request for the ban rules, if its status is an offence. Only the first call has an effect. */
    public CompletableFuture<Void> countOffences(int status) {
        PossibleOffences noted = offences;
        return noted == null ? CompletableFuture.completedFuture(null) : noted.count(status);
    }

    /**
     * For a blocking stack, when a status is set: a client that has the response which starts its ban must find the ban in
     * force. Blocks only for an offence.
     */
    public void awaitOffence(int status) {
        PossibleOffences noted = offences;
        if (noted != null) {
            noted.countIfOffence(status).join();
        }
    }

    /** Takes a limited method's refusal as the request's answer. Never blocks. */
    public void answeredBy(RefusalResponse answer) {
        PossibleOffences noted = offences;
        RateLimitExceededException exceeded = answer.refusal();
        if (noted != null && exceeded != null) {
            var unused = noted.countRefusal(exceeded.refusal());
        }
    }

    /** Turns the outcome into refunds, final costs and free slots. Only the first call has an effect. */
    public CompletableFuture<Void> settle(int status, Function<String, @Nullable String> responseHeaders) {
        if (status == 200) {
            charges.warnOfMissingBodyCosts();
        }
        charges.reportFrom(Source.Type.RESPONSE_HEADER, source -> responseHeaders.apply(source.name()));
        CompletableFuture<Void> counted = countOffences(status);
        CompletableFuture<Void> own = charges.settle(applied -> refunds(applied.rule(), status));
        return basic == null && counted.isDone() ? own : CompletableFuture.allOf(settleBasic(status), counted, own);
    }

    /**
     * For the moment before a client has its whole answer, and may send the next request. While a report may still come
     * that would lower a reservation, such as from a filter, only the slots are freed.
     */
    public CompletableFuture<Void> settleEarly(int status, Function<String, @Nullable String> responseHeaders) {
        return charges.knowsFinalCosts() ? settle(status, responseHeaders) : charges.releaseSlots();
    }

    @Nullable
    PossibleOffences offences() {
        return offences;
    }

    void addOffences(HttpLimiter.Phase phase, PossibleOffences more) {
        PossibleOffences noted = offences;
        offences = noted == null ? more : noted.addAll(more);
        if (phase == HttpLimiter.Phase.BASIC) {
            offencesOfBasic = more.copy();
        }
    }

    /** The sign-in policy met the request only for its password, so what happens after that is not its concern. */
    private void dropOffencesOfGoodBasic() {
        if (offencesOfBasic != null && signIn.basicPassed(hasReachedHandler())) {
            requireNonNull(offences).removeAll(offencesOfBasic);
            offencesOfBasic = null;
        }
    }

    private boolean refunds(LimitRule limit, int status) {
        boolean byName = limit.refundOn().needsSignIn()
                && charges.applied().stream()
                        .map(AppliedLimit::rule)
                        .anyMatch(other -> other.policy().equals(limit.policy()) && HttpPolicy.countsUserNames(other));
        boolean refunded = signIn.refunds(limit, status, byName);
        if (!refunded
                && status / 100 == 2
                && limit.refundOn().needsSignIn()
                && !signIn.reported()
                && HttpPolicy.countsUserNames(limit)) {
            UserCode.warnOnce("The policy '" + limit.policy().name()
                    + "' counted a 2xx response as a failed sign-in, because Spring Security reported no sign-in."
                    + " If your own code checks the password, add 2xx to refund-on");
        }
        return refunded;
    }

    private CompletableFuture<Void> settleBasic(int status) {
        return basic == null
                ? CompletableFuture.completedFuture(null)
                : basic.settle(applied -> !signIn.basicFailed(status));
    }

    /** A version 4 UUID. It needs to be unique, not secret, so it skips the lock in {@code SecureRandom}. */
    private static String randomId() {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        return new UUID((random.nextLong() & ~0xF000L) | 0x4000L, (random.nextLong() >>> 2) | Long.MIN_VALUE)
                .toString();
    }
}
