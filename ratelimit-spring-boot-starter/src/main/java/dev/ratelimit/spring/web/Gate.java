package dev.ratelimit.spring.web;

import dev.ratelimit.Caller;
import dev.ratelimit.Claim;
import dev.ratelimit.Decision;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Usage;
import dev.ratelimit.spring.RateLimits;
import dev.ratelimit.spring.Refusal;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Makes one decision of all the limits that apply to a request, and turns it into headers or a refusal. */
public final class Gate implements RateLimits {

    private final RateLimiter limiter;
    private final Supplier<Rulebook> rulebook;
    private final Visitors visitors;
    private final Cors cors;

    public Gate(RateLimiter limiter, Supplier<Rulebook> rulebook, Visitors visitors, Cors cors) {
        this.limiter = limiter;
        this.rulebook = rulebook;
        this.visitors = visitors;
        this.cors = cors;
    }

    @Override
    public Decision usage(String name, HttpServletRequest request) {
        Rulebook current = rulebook.get();
        WebPolicy policy = current.policy(name)
                .orElseThrow(() -> new IllegalArgumentException("There is no rate-limit policy named '" + name + "'"));
        Match match = current.match(request).stream()
                .filter(candidate -> candidate.policy().name().equals(policy.name()))
                .findFirst()
                .orElse(null);
        Visitor visitor = visitors.of(request);
        return limiter.tryAcquire(policy.limits().stream()
                .map(limit ->
                        Claim.free(limit.policy(), limit.limit(), limit.key().caller(visitor, match)))
                .toList());
    }

    Rulebook rulebook() {
        return rulebook.get();
    }

    Security security() {
        return visitors.security();
    }

    /**
     * Decides on the limits that the request has not met yet, and sets the headers.
     *
     * @param limits picks a policy's limits for this decision
     * @return the decision, or null if no limit applies
     */
    @Nullable
    Decision decide(
            Exchange exchange,
            List<Match> matches,
            Function<WebPolicy, List<WebLimit>> limits,
            HttpServletRequest request,
            HttpServletResponse response) {
        Visitor visitor = visitors.of(request);
        List<WebLimit> asked = new ArrayList<>(2);
        List<Claim> claims = new ArrayList<>(2);
        for (Match match : matches) {
            List<WebLimit> candidates = limits.apply(match.policy());
            if (candidates.isEmpty()
                    || match.charge() == Match.Charge.EXCLUDED
                    || match.policy().exemptions().cover(visitor)) {
                continue;
            }
            boolean failure = candidates.get(0).equals(match.policy().failedAuthentications());
            boolean free = match.charge() == Match.Charge.FREE && !failure;
            long cost = free || failure ? 1 : match.cost().of(request);
            for (WebLimit limit : candidates) {
                if (limit.methods().contains(request.getMethod()) && !exchange.hasDecided(limit)) {
                    Caller caller = limit.key().caller(visitor, match);
                    asked.add(limit);
                    claims.add(
                            free
                                    ? Claim.free(limit.policy(), limit.limit(), caller)
                                    : Claim.of(limit.policy(), limit.limit(), caller, cost));
                }
            }
        }
        if (claims.isEmpty()) {
            return null;
        }
        Decision decision = limiter.tryAcquire(claims);
        for (int i = 0; i < asked.size(); i++) {
            exchange.lines.add(new Line(asked.get(i), decision.usages().get(i)));
        }
        ResponseHeaders.describe(exchange, decision, request, response);
        return decision;
    }

    /** Writes the refusal straight to the response. Through {@code sendError}, Spring Security could make it a 401. */
    void refuse(Exchange exchange, Decision decision, HttpServletRequest request, HttpServletResponse response)
            throws IOException {
        Usage refusedBy = decision.refusedBy().orElseThrow();
        Reply reply = exchange.lines.stream()
                .filter(line -> line.usage().equals(refusedBy))
                .findFirst()
                .orElseThrow()
                .limit()
                .reply();
        Refusal refusal = reply.refusal(decision, refusedBy);
        response.setStatus(refusal.status());
        cors.allowReading(request, response, exchange.rulebook.handlers);
        Optional<Duration> wait = refusal.status() == 503 ? Optional.of(Duration.ofSeconds(1)) : decision.retryAfter();
        if (reply.retryAfter() && wait.isPresent()) {
            response.setHeader("Retry-After", Long.toString(Budget.seconds(wait.get())));
            Cors.expose("Retry-After", request, response);
        }
        response.setHeader("Cache-Control", "no-store");
        try {
            reply.writer().write(refusal, request, response);
        } catch (RuntimeException e) {
            UserCode.warnOnce(reply.writer(), e);
            if (!response.isCommitted()) {
                response.resetBuffer();
            }
        }
    }

    /** Gives back what the request's outcome frees, once it has one. */
    void settle(HttpServletRequest request, HttpServletResponse response, boolean threw) {
        Exchange exchange = Exchange.find(request);
        if (exchange != null && exchange.rulebook.hasRefunds) {
            new Settlement(limiter, exchange, response).whenComplete(request, threw);
        }
    }
}
