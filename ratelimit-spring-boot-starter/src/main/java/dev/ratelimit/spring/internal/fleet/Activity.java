package dev.ratelimit.spring.internal.fleet;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.ratelimit.Caller;
import dev.ratelimit.Decision;
import dev.ratelimit.OverrideEvent;
import dev.ratelimit.Policy;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Naming;
import dev.ratelimit.internal.SharedTable;
import dev.ratelimit.spring.internal.policy.Source;
import dev.ratelimit.store.Store;
import dev.ratelimit.store.StoreException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.context.event.EventListener;
import org.springframework.util.Assert;

/**
 * Who is calling: each policy's traffic and top callers across instances, and the callers that this instance has seen.
 * Thread-safe. It exists only where the endpoint does.
 */
public final class Activity extends PeriodicTask {
    /** How many whole minutes the rankings cover, besides the one that is under way. */
    static final int CALLER_MINUTES = 5;

    static final int TRAFFIC_MINUTES = 15;

    /** An expression reads a method's arguments, which may come from any of the others. */
    private static final Set<String> SECRET_KINDS = Stream.of(
                    Source.Type.HEADER, Source.Type.PARAM, Source.Type.BEAN, Source.Type.EXPRESSION)
            .map(Source.Type::kind)
            .collect(toSet());

    /**
     * The last minutes.
     *
     * @param complete false if the store did not answer, so that it has only this instance's requests
     * @param instances how many have counted requests, and this one in any case
     * @param policies those that have had requests
     */
    public record Report(boolean complete, int instances, Instant callersSince, Map<String, OfPolicy> policies) {}

    /**
     * One policy's last minutes.
     *
     * @param traffic every step of 10 s, oldest first. The last is under way
     */
    public record OfPolicy(List<Point> traffic, Ranking busiest, Ranking mostRefused) {}

    /** The requests of one step. */
    public record Point(Instant start, long admitted, long refused) {}

    /**
     * Callers, the highest count first.
     *
     * @param total of all callers, listed or not
     * @param error no count is low by more than this
     */
    public record Ranking(List<Ranked> callers, long total, long error) {}

    /**
     * A caller whose true count is from {@code count} to {@code count + error}.
     *
     * @param name null if this instance has not seen it
     */
    public record Ranked(
            Digest digest, String kind, @Nullable Name name, long count, long error) {}

    /** A caller as it may be shown. */
    public record Name(String kind, String id, boolean masked) {}

    /** A caller with the plan, the numbers and the anchor that it had at a time. */
    public record Seen(Caller caller, Instant at) {}

    private final Store store;
    private final SharedTallies shared;
    private final Naming naming;
    private final Recorder recorder;

    // Guarded by this, which is never held while the store is asked.
    private final NavigableMap<Long, Tally<CallerKey>> minutes = new TreeMap<>();
    private final Set<Long> unshared = new HashSet<>();
    private final SeenCallers seen = new SeenCallers();

    public Activity(Store store) {
        super("ratelimit-activity", Duration.ofSeconds(2));
        this.store = store;
        this.shared = new SharedTallies(store);
        this.naming = shared.naming();
        this.recorder = new Recorder(naming);
    }

    /** Counts a decision. Never blocks. */
    public void record(Decision decision) {
        recorder.record(decision);
    }

    /** Blocks on the store. Other instances' requests are in it after about two seconds. */
    public Report report(int callersPerList) {
        Assert.isTrue(
                callersPerList >= 1 && callersPerList <= Tally.MOST_CALLERS,
                "A list has 1 to " + Tally.MOST_CALLERS + " callers");
        ReportBuilder report = new ReportBuilder(store.millis());
        Set<Long> others = new HashSet<>();
        boolean complete = true;
        try {
            shared.others().forEach(part -> {
                others.add(part.instance());
                report.add(part.minute(), part.tally());
            });
        } catch (StoreException e) {
            complete = false;
        }
        synchronized (this) {
            collect();
            minutes.forEach(report::add);
            return report.build(complete, others.size() + 1, callersPerList, this::name);
        }
    }

    /** The name of a caller that this instance has seen, as of two seconds ago or later. */
    public synchronized Optional<Name> name(Digest digest) {
        return seen.find(digest).map(seenCaller -> nameOf(seenCaller.caller));
    }

    /** The same with the whole id, which must not be shown. Empty also if the id was too long to keep. */
    public synchronized Optional<Caller> caller(Digest digest) {
        collect();
        return seen.find(digest).filter(SeenCaller::hasWholeId).map(seenCaller -> seenCaller.caller);
    }

    /** Keeps the name of a caller that has an override or a ban. */
    public synchronized void remember(Caller caller) {
        if (!caller.isOnlyDigest()) {
            SeenCaller seenCaller = new SeenCaller(caller, "", store.millis(), true, naming);
            seen.add(seenCaller.key(naming).digest(), seenCaller);
        }
    }

    @EventListener
    void overridden(OverrideEvent event) {
        Optional.ofNullable(event.caller()).ifPresent(this::remember);
    }

    /** Empty unless the caller had a plan, numbers of its own or a billing anchor when the policy last saw it here. */
    public synchronized Optional<Seen> lastSeen(String policy, Caller caller) {
        collect();
        return Optional.ofNullable(seen.termsOf(Policy.normalizeName(policy), caller.digest(naming)))
                .map(seenCaller -> new Seen(seenCaller.caller.countedAs(caller), Instant.ofEpochMilli(seenCaller.at)));
    }

    /** Masks each part that may be a secret. At most a quarter of it shows, and at most its last four characters. */
    public static Name nameOf(Caller caller) {
        List<Caller> parts = caller.parts();
        return new Name(
                caller.kind(),
                parts.stream()
                        .map(part -> SECRET_KINDS.contains(part.kind()) ? masked(part.id()) : part.id())
                        .collect(joining("+")),
                parts.stream().map(Caller::kind).anyMatch(SECRET_KINDS::contains));
    }

    @Override
    void work() {
        List<Long> changed;
        List<SharedTable.Row> rows = new ArrayList<>();
        synchronized (this) {
            collect();
            changed = List.copyOf(unshared);
            unshared.clear();
            if (changed.isEmpty() || naming == Naming.IN_PROCESS) {
                return;
            }
            changed.forEach(minute -> rows.addAll(shared.rowsOf(minute, requireNonNull(minutes.get(minute)))));
        }
        try {
            shared.write(rows);
        } catch (StoreException e) {
            synchronized (this) {
                unshared.addAll(changed);
            }
        }
    }

    @Override
    void finish() {
        work();
    }

    /** Moves what the request threads have counted into the minutes, and lets old minutes go. */
    private void collect() {
        Map<Digest, SeenCaller> frequent = new HashMap<>();
        for (Recorder.Batch batch : recorder.drain()) {
            batch.newcomers.forEach(newcomer -> note(newcomer.policy(), newcomer.item().key));
            batch.minutes.forEach((minute, tally) -> {
                tally.policies.forEach(
                        (policy, counts) -> counts.busiest.items().forEach(item -> note(policy, item.key)));
                Tally<CallerKey> sum = minutes.computeIfAbsent(minute, same -> new Tally<>());
                sum.addAll(tally, seenCaller -> {
                    CallerKey key = seenCaller.key(naming);
                    frequent.put(key.digest(), seenCaller);
                    return key;
                });
                sum.trim();
                unshared.add(minute);
            });
        }
        long now = Math.floorDiv(store.millis(), Tally.MINUTE_MILLIS);
        minutes.keySet().removeIf(minute -> Math.abs(now - minute) > TRAFFIC_MINUTES);
        unshared.retainAll(minutes.keySet());
        if (!frequent.isEmpty()) {
            seen.keep(
                    minutes.tailMap(now - CALLER_MINUTES).values().stream()
                            .flatMap(Tally::lists)
                            .flatMap(list -> list.items().stream())
                            .map(item -> item.key.digest()),
                    frequent);
        }
    }

    private void note(String policy, SeenCaller seenCaller) {
        seen.add(policy, seenCaller.key(naming).digest(), seenCaller);
    }

    private static String masked(String id) {
        int length = id.codePointCount(0, id.length());
        return "••••" + id.substring(id.offsetByCodePoints(id.length(), -Math.min(4, length / 4)));
    }
}
