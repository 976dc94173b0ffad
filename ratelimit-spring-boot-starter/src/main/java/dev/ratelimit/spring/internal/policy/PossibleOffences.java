package dev.ratelimit.spring.internal.policy;

import dev.ratelimit.Caller;
import dev.ratelimit.Decision;
import dev.ratelimit.Outcome;
import dev.ratelimit.Overrides;
import dev.ratelimit.Usage;
import dev.ratelimit.spring.Refusal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The ban rules that watch one request or call, each with the caller whose offence it is if it ends with one of that rule's statuses. Thread-safe. */
public final class PossibleOffences {

    private record Offence(BanRule rule, Caller caller) {}

    /** The kinds of caller whose budget anyone can use up. */
    private static final Set<String> SHARED = Set.of(Source.Type.GLOBAL.kind(), Source.Type.ROUTE.kind());

    private final Overrides overrides;
    /** One that several decisions have named is listed as often. */
    private final List<Offence> all = new ArrayList<>(2);
    /** By policy, the status with which a shadow limit would have refused. */
    private final Map<String, Integer> shadowRefusals = new HashMap<>();
    /** For a call, those of its request, which must not count the same offence again. */
    private final @Nullable PossibleOffences ofRequest;

    private @Nullable CompletableFuture<Void> counted;

    PossibleOffences(Overrides overrides, @Nullable PossibleOffences ofRequest) {
        this.overrides = overrides;
        this.ofRequest = ofRequest;
    }

    /** Takes in those of one of the request's decisions. */
    public synchronized PossibleOffences addAll(PossibleOffences more) {
        all.addAll(more.all);
        return this;
    }

    /** Takes back an {@link #addAll}. Those that another decision has named too remain. */
    public synchronized void removeAll(PossibleOffences added) {
        added.all.forEach(all::remove);
    }

    public PossibleOffences copy() {
        return new PossibleOffences(overrides, ofRequest).addAll(this);
    }

    /** Notes a decision. A refusal is counted at once, with its own status. */
    public synchronized CompletableFuture<Void> record(ClaimList claims, Decision decision) {
        List<Usage> usages = decision.usages();
        for (int i = 0; i < usages.size(); i++) {
            Usage usage = usages.get(i);
            if (usage.exceeded() && usage.limit().shadow() && !isShared(usage)) {
                shadowRefusals.put(
                        usage.policy().name(), claims.rule(i).responseTo(usage).status());
            }
        }
        return decision.admitted()
                ? CompletableFuture.completedFuture(null)
                : countRefusal(claims.refusal(decision).refusal());
    }

    /** A ban's refusal is no offence, and neither is one that an outage or other callers have caused. */
    public synchronized CompletableFuture<Void> countRefusal(Refusal refusal) {
        Decision decision = refusal.decision();
        if (decision.outcome() == Outcome.UNAVAILABLE
                || decision.usages().stream()
                        .anyMatch(usage -> usage.refused() && usage.ban().isPresent())
                || decision.usages().stream().filter(Usage::refused).allMatch(PossibleOffences::isShared)) {
            clear();
        }
        return count(refusal.status());
    }

    /** The request is nobody's offence, however it ends. */
    public synchronized void clear() {
        if (counted == null) {
            counted = CompletableFuture.completedFuture(null);
        }
    }

    /** Counts the offences. Only the first call has an effect. Never blocks, and never fails. */
    public synchronized CompletableFuture<Void> count(int status) {
        if (counted == null) {
            List<CompletableFuture<Void>> counts = new ArrayList<>(0);
            for (int i = 0; i < all.size(); i++) {
                Offence offence = all.get(i);
                if (counts(offence.rule(), status) && all.indexOf(offence) == i) {
                    counts.add(countOffence(offence));
                }
            }
            counted = CompletableFuture.allOf(counts.toArray(CompletableFuture<?>[]::new));
        }
        return counted;
    }

    /** The same for a status that may yet change: it does nothing unless that is an offence. */
    public synchronized CompletableFuture<Void> countIfOffence(int status) {
        for (Offence offence : all) {
            if (offence.rule().counts(status)) {
                return count(status);
            }
        }
        return CompletableFuture.completedFuture(null);
    }

    synchronized void add(BanRule rule, Caller caller) {
        all.add(new Offence(rule, caller));
    }

    /** A shadow rule sees the request as it would have ended. */
    private boolean counts(BanRule rule, int status) {
        return rule.counts(
                rule.shadow()
                        ? shadowRefusals.getOrDefault(rule.trigger().policy().name(), status)
                        : status);
    }

    private CompletableFuture<Void> countOffence(Offence offence) {
        if (ofRequest != null) {
            ofRequest.remove(offence);
        }
        return overrides.countOffence(offence.rule().trigger(), offence.caller());
    }

    private synchronized void remove(Offence offence) {
        all.removeIf(offence::equals);
    }

    private static boolean isShared(Usage usage) {
        return usage.caller().parts().stream().allMatch(part -> SHARED.contains(part.kind()));
    }
}
