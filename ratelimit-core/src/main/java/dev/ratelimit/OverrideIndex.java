package dev.ratelimit;

import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Naming;
import dev.ratelimit.internal.Periods;
import dev.ratelimit.internal.SharedTable;
import dev.ratelimit.internal.SharedTable.Row;
import dev.ratelimit.internal.Warnings;
import dev.ratelimit.store.Store;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** This instance's overrides and bans by caller, and what they do to a claim. Thread-safe. Reading takes no lock. */
final class OverrideIndex implements SharedTable.Listener {
    private static final OverrideEntry[] NONE = {};

    private final Store store;
    private final Naming naming;
    private final Consumer<OverrideIndex> afterChange;
    private final Warnings warnings = new Warnings(Overrides.class);
    private final Map<Digest, OverrideEntry[]> byCaller = new ConcurrentHashMap<>();

    /** By policy, how many bans each kind of caller has. It spares hashing a caller of another kind. */
    private final Map<String, Map<String, Integer>> bannedKinds = new ConcurrentHashMap<>();

    private volatile boolean inUse;

    /** Gives a caller the id by which its entries are kept. */
    volatile UnaryOperator<Caller> spelling = UnaryOperator.identity();

    OverrideIndex(Store store, Naming naming, Consumer<OverrideIndex> afterChange) {
        this.store = store;
        this.naming = naming;
        this.afterChange = afterChange;
    }

    /** A caller's entries change in one step, so that no request falls between an override and its successor. */
    @Override
    public synchronized void changed(List<Row> added, List<Row> removed) {
        Map<Digest, List<OverrideEntry>> next = new HashMap<>();
        List<OverrideEntry> gone = decode(removed);
        gone.forEach(entry -> draft(next, entry).removeIf(known -> known.key.equals(entry.key)));
        for (OverrideEntry entry : decode(added)) {
            draft(next, entry).add(entry);
            count(entry, 1);
        }
        next.forEach((caller, entries) ->
                byCaller.compute(caller, (same, old) -> entries.isEmpty() ? null : entries.toArray(NONE)));
        gone.forEach(entry -> count(entry, -1));
        inUse = !byCaller.isEmpty();
        afterChange.accept(this);
    }

    Digest digestOf(Caller caller) {
        return spelling.apply(caller).digest(naming);
    }

    /** All entries, among them some that have ended. */
    Stream<OverrideEntry> all() {
        return byCaller.values().stream().flatMap(Arrays::stream);
    }

    OverrideEntry[] of(Digest caller) {
        return byCaller.getOrDefault(caller, NONE);
    }

    boolean hasBans(String policy) {
        return inUse && bannedKinds.containsKey(policy);
    }

    boolean hasBans(String policy, String kind) {
        return bannedKinds.getOrDefault(policy, Map.of()).containsKey(kind);
    }

    /** The claim as overrides and bans make it; itself if they do not touch it. */
    Claim apply(Claim claim) {
        return inUse && claim.overridden == null ? lookUp(claim) : claim;
    }

    /** The ban that lasts longest, of the caller or of one of its parts. */
    @Nullable
    OverrideEntry banOf(String policy, Caller caller, boolean byHandOnly) {
        Map<String, Integer> kinds = bannedKinds.get(policy);
        if (kinds == null) {
            return null;
        }
        OverrideEntry longest = null;
        if (kinds.containsKey(caller.kind())) {
            for (OverrideEntry entry : of(digestOf(caller))) {
                if ((byHandOnly ? entry.type() == OverrideEntry.Type.BAN : entry.isBan())
                        && entry.policy().equals(policy)
                        && entry.expiresAt > store.millis()) {
                    longest = longer(longest, entry);
                }
            }
        }
        if (caller.isCombined()) {
            for (Caller part : caller.parts()) {
                longest = longer(longest, banOf(policy, part, byHandOnly));
            }
        }
        return longest;
    }

    private Claim lookUp(Claim claim) {
        String policy = claim.policy.name();
        OverrideEntry ban = banOf(policy, claim.caller, false);
        if (claim.compiled.limit.global()) {
            ban = longer(ban, banOf(policy, claim.counted, false));
        }
        OverrideEntry[] entries = of(digestOf(claim.counted));
        return ban == null && entries.length == 0 ? claim : adjust(claim, entries, ban);
    }

    private Claim adjust(Claim claim, OverrideEntry[] entries, @Nullable OverrideEntry ban) {
        Limit limit = claim.compiled.limit;
        CompiledLimit numbers = null;
        Periods.Bounds period = null;
        long extra = 0;
        for (OverrideEntry entry : entries) {
            if (!entry.limit.equals(limit.name())
                    || !entry.policy().equals(claim.policy.name())
                    || entry.expiresAt <= store.millis()) {
                continue;
            }
            if (entry.numbers != null) {
                numbers = compile(entry, entry.numbers, claim);
            } else if (limit.algorithm() == Algorithm.QUOTA) {
                period = period != null
                        ? period
                        : claim.compiled.periods(claim.counted.anchor).around(store.millis());
                boolean current = entry.sinceMillis >= period.start();
                extra += current ? entry.extra() : 0;
                if (claim.counted.anchor != null) {
                    entry.endsAt = current ? period.end() : period.start();
                }
            }
        }
        CompiledLimit compiled = numbers == null ? claim.compiled : numbers.anchoredAt(claim.counted.anchor);
        extra = compiled.allowance.isUnlimited() ? 0 : extra;
        if (extra > 0) {
            compiled = compiled.plus(extra).anchoredAt(claim.counted.anchor);
        }
        return numbers == null && extra == 0 && ban == null
                ? claim
                : claim.with(compiled, new Claim.Overridden(claim, numbers != null, extra, ban));
    }

    /** Null if the limit has changed, so that the numbers no longer fit it. */
    private @Nullable CompiledLimit compile(OverrideEntry entry, Allowance numbers, Claim claim) {
        OverrideEntry.Compiled known = entry.compiled;
        if (known != null && known.base().equals(claim.compiled)) {
            return known.result();
        }
        try {
            CompiledLimit result = claim.compiled.with(numbers.over(claim.compiled.stated));
            entry.compiled = new OverrideEntry.Compiled(claim.compiled, result);
            return result;
        } catch (IllegalArgumentException e) {
            warnings.once("The policy '%s' ignores an override of '%s' that no longer fits: %s"
                    .formatted(entry.policy(), entry.limit, e.getMessage()));
            return null;
        }
    }

    private List<OverrideEntry> draft(Map<Digest, List<OverrideEntry>> drafts, OverrideEntry entry) {
        return drafts.computeIfAbsent(entry.callerDigest(), caller -> new ArrayList<>(Arrays.asList(of(caller))));
    }

    private void count(OverrideEntry entry, int change) {
        if (entry.isBan()) {
            Map<String, Integer> kinds = bannedKinds.computeIfAbsent(entry.policy(), same -> new ConcurrentHashMap<>());
            kinds.merge(entry.callerKind(), change, (a, b) -> a + b == 0 ? null : a + b);
            bannedKinds.remove(entry.policy(), Map.of());
        }
    }

    private List<OverrideEntry> decode(List<Row> rows) {
        List<OverrideEntry> entries = new ArrayList<>(rows.size());
        for (Row row : rows) {
            try {
                entries.add(new OverrideEntry(row));
            } catch (IOException | IllegalArgumentException e) {
                warnings.once("A stored override is ignored: it is damaged, or from a later release");
            }
        }
        return entries;
    }

    private static @Nullable OverrideEntry longer(@Nullable OverrideEntry one, @Nullable OverrideEntry other) {
        return one == null || (other != null && other.expiresAt > one.expiresAt) ? other : one;
    }
}
