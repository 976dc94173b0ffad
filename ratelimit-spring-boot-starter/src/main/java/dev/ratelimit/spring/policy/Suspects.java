package dev.ratelimit.spring.policy;

import dev.ratelimit.Caller;
import dev.ratelimit.Decision;
import dev.ratelimit.Overrides;
import dev.ratelimit.Usage;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Whose offence one request or call is under each ban rule, if it ends with one of that rule's statuses. Thread-safe. */
public final class Suspects {
    private final Overrides overrides;
    private final Map<BanRule, List<Caller>> callers = new LinkedHashMap<>(2);

    /** By policy, the status with which a shadow limit would have refused. */
    private final Map<String, Integer> shadowRefusals = new HashMap<>();

    private @Nullable CompletableFuture<Void> counted;

    Suspects(Overrides overrides) {
        this.overrides = overrides;
    }

    /** Takes in those of a later decision. A rule's first suspects stand. */
    public synchronized void addAll(Suspects later) {
        later.callers.forEach(callers::putIfAbsent);
    }

    /** Notes a decision on the request. */
    public synchronized void record(ClaimList claims, Decision decision) {
        for (AppliedLimit limit : claims.applied(decision)) {
            Usage usage = limit.usage();
            if (usage.refused() && usage.ban().isPresent()) {
                clear();
            } else if (usage.exceeded() && usage.limit().shadow()) {
                shadowRefusals.put(
                        usage.policy().name(), limit.rule().response().status());
            }
        }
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
            counted = CompletableFuture.allOf(callers.entrySet().stream()
                    .filter(rule -> rule.getKey().counts(statusUnder(rule.getKey(), status)))
                    .flatMap(rule -> rule.getValue().stream()
                            .map(caller -> overrides.countOffence(rule.getKey().trigger(), caller)))
                    .toArray(CompletableFuture<?>[]::new));
        }
        return counted;
    }

    /** The same for a status that may yet change: it does nothing unless that is an offence. */
    public synchronized CompletableFuture<Void> countIfOffence(int status) {
        return callers.keySet().stream().anyMatch(rule -> rule.counts(status))
                ? count(status)
                : CompletableFuture.completedFuture(null);
    }

    synchronized void add(BanRule rule, List<Caller> suspects) {
        callers.putIfAbsent(rule, suspects);
    }

    /** A shadow rule sees the request as it would have ended. */
    private int statusUnder(BanRule rule, int status) {
        return rule.shadow()
                ? shadowRefusals.getOrDefault(rule.trigger().policy().name(), status)
                : status;
    }
}
