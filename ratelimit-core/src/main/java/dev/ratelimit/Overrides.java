package dev.ratelimit;

import static java.util.Comparator.comparing;
import static java.util.Comparator.comparingLong;

import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.SharedTable;
import dev.ratelimit.internal.SharedTable.Row;
import dev.ratelimit.store.Store;
import dev.ratelimit.store.StoreException;
import java.lang.System.Logger;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Gives single callers other numbers, top-ups and bans, on all instances of a store. Thread-safe.
 *
 * <p>A change blocks until the store has it. It then holds on this instance, and within a second on the others. If the
 * store did not confirm it, it throws a {@link StoreException}. Reading never blocks: each instance keeps a copy, which
 * it goes on using while Redis is away.
 */
public final class Overrides {
    /** The most overrides, top-ups and bans by hand that a store keeps. */
    public static final int MAX_ENTRIES = 250_000;

    private static final Logger LOG = System.getLogger(Overrides.class.getName());
    private static final int MAX_PAGE = 1_000;
    private static final int MAX_TOP_UPS = 1_000;
    private static final int MAX_BY_LENGTH = 200;
    private static final Pattern ID = Pattern.compile("[0-9a-fA-F]{32}");
    private static final Pattern CURSOR = Pattern.compile("(\\d{1,18})-(" + ID + ")");

    /** An entry's place in a list. */
    private record Position(long since, Digest key) {
        static final Comparator<Position> ORDER =
                comparingLong(Position::since).reversed().thenComparing(Position::key);

        static Position of(OverrideEntry entry) {
            return new Position(entry.sinceMillis, entry.key);
        }
    }

    /**
     * A part of a list.
     *
     * @param total how many entries the whole list has
     * @param next where the next page begins; null on the last
     */
    public record Page(
            List<OverrideEntry> entries,
            int total,
            @Nullable String next) {}

    final OverrideIndex index;

    private final Store store;
    private final SharedTable byHand;
    private final RuleBans byRule;
    private final List<Consumer<OverrideEvent>> listeners = new CopyOnWriteArrayList<>();

    /** Reads what is stored. Blocks. The task runs after each change, and must not block. */
    Overrides(Store store, Consumer<OverrideIndex> afterChange) {
        this.store = store;
        this.byHand = store.table("overrides and bans", MAX_ENTRIES);
        // A flood of bans must not flood the log.
        this.byRule = new RuleBans(store, event -> raise(event, false));
        this.index = new OverrideIndex(store, byHand.naming(), afterChange);
        // A limiter is never closed, so its store must not keep it alive.
        byHand.watchWeakly(index);
        byRule.table.watchWeakly(index);
    }

    /**
     * Stores a change. Blocks.
     *
     * @param by who makes it, for the list and the event
     * @throws IllegalArgumentException if {@code by} is blank, or the caller has 1,000 top-ups already
     * @throws StoreException if the store did not confirm it, or holds {@link #MAX_ENTRIES}
     */
    public OverrideEntry set(OverrideChange change, String by) {
        return setAll(List.of(change), by).get(0);
    }

    /**
     * Stores many changes, much faster than one by one, and returns their entries in order. Of two changes of the same
     * thing, the later counts. If it throws as {@link #set} does, those that raised an event are stored.
     */
    public List<OverrideEntry> setAll(List<OverrideChange> changes, String by) {
        String who = checkBy(by);
        long now = store.millis();
        List<OverrideEntry> entries = new ArrayList<>(changes.size());
        Map<Digest, SharedTable.Edit> edits = new HashMap<>();
        Map<Digest, OverrideEvent> events = new LinkedHashMap<>();
        Map<Digest, Long> topUps = new HashMap<>();
        for (OverrideChange change : changes) {
            Digest caller = digestOf(change.caller);
            if (change.type == OverrideEntry.Type.EXTRA
                    && topUps.merge(caller, 1L, Long::sum) + topUpsOf(caller) > MAX_TOP_UPS) {
                throw new IllegalArgumentException(
                        "A caller has at most 1,000 top-ups at a time. Raise its rate instead");
            }
            Row row = OverrideEntry.rowOf(change, caller, who, now);
            OverrideEntry entry = OverrideEntry.of(row);
            entries.add(entry);
            edits.put(row.key(), current -> row);
            events.put(
                    row.key(),
                    new OverrideEvent(OverrideEvent.Action.SET, entry, who, index.spelling.apply(change.caller)));
        }
        Map<Digest, @Nullable Row> before = new HashMap<>();
        try {
            byHand.updateAll(edits, before);
        } finally {
            events.keySet().retainAll(before.keySet());
            if (events.size() > 1) {
                LOG.log(Level.INFO, Names.quote(who) + " set " + events.size() + " overrides and bans");
            }
            events.values().forEach(event -> raise(event, events.size() == 1));
        }
        return entries;
    }

    /**
     * Removes an entry, or the one that has replaced it. Blocks.
     *
     * @return false if it was gone already
     * @throws StoreException if the store did not confirm it
     */
    public boolean remove(OverrideEntry entry, String by) {
        return remove(entry, checkBy(by), null);
    }

    /**
     * Removes some of a caller's entries on a policy, such as {@code OverrideEntry::isBan}, and returns them. That
     * includes what another instance has only just set. Blocks.
     *
     * @throws StoreException if the store did not confirm all of it
     */
    public List<OverrideEntry> removeAll(String policy, Caller caller, Predicate<OverrideEntry> which, String by) {
        String who = checkBy(by);
        byHand.refresh();
        byRule.table.refresh();
        List<OverrideEntry> removed = new ArrayList<>();
        for (OverrideEntry entry : stored(policy, caller).filter(which).toList()) {
            if (remove(entry, who, index.spelling.apply(caller))) {
                removed.add(entry);
            }
        }
        return removed;
    }

    /** The entries in force for exactly this caller on a policy, newest first. */
    public List<OverrideEntry> of(String policy, Caller caller) {
        return inForce(stored(policy, caller))
                .sorted(comparing(Position::of, Position.ORDER))
                .toList();
    }

    /** The entry of an {@linkplain OverrideEntry#id() id}, unless it has ended. Any text may be given. */
    public Optional<OverrideEntry> find(String id) {
        if (!ID.matcher(id).matches()) {
            return Optional.empty();
        }
        Digest key = Digest.ofHex(id);
        return inForce(index.all().filter(entry -> entry.key.equals(key))).findAny();
    }

    /**
     * Lists entries in force, newest first. Applications that share a key prefix see each other's.
     *
     * @param after the {@linkplain Page#next() end} of the page before, or null for the first
     * @param max from 1 to 1,000
     * @throws IllegalArgumentException if one of the two is not usable
     */
    public Page list(Predicate<OverrideEntry> filter, @Nullable String after, int max) {
        if (max < 1 || max > MAX_PAGE) {
            throw new IllegalArgumentException("A page has 1 to 1,000 entries, not " + max);
        }
        Position start = after == null ? null : positionOf(after);
        List<OverrideEntry> all = inForce(index.all()).filter(filter).toList();
        List<OverrideEntry> entries = all.stream()
                .filter(entry -> start == null || Position.ORDER.compare(Position.of(entry), start) > 0)
                .sorted(comparing(Position::of, Position.ORDER))
                .limit(max + 1L)
                .toList();
        if (entries.size() <= max) {
            return new Page(entries, all.size(), null);
        }
        OverrideEntry last = entries.get(max - 1);
        return new Page(entries.subList(0, max), all.size(), last.sinceMillis + "-" + last.id());
    }

    /**
     * What {@link OverrideEntry#callerDigest()} is for a caller.
     *
     * @hidden
     */
    public Digest digestOf(Caller caller) {
        return index.digestOf(caller);
    }

    /**
     * Makes all callers with one spelling share their entries, as all addresses of one IPv6 client do. Call it before the
     * first change or decision.
     *
     * @hidden
     */
    public void spellCallersWith(UnaryOperator<Caller> spelling) {
        index.spelling = spelling;
    }

    /** Tells a listener of each change that this limiter makes, on the thread that makes it. What it throws is logged. */
    public void addListener(Consumer<OverrideEvent> listener) {
        listeners.add(listener);
    }

    /**
     * Counts one offence across all instances, and bans the caller if that reaches the trigger. The offences of a banned
     * caller and of {@link Caller#EVERYONE} do not count. A ban that cannot be stored is logged, and starts with a later
     * offence. Never blocks.
     *
     * @return completes when any ban holds on this instance, and never fails
     */
    public CompletableFuture<Void> countOffence(BanTrigger trigger, Caller caller) {
        if (caller.sharesUsageWith(Caller.EVERYONE)
                || index.banOf(trigger.policy().name(), caller, false) != null) {
            return CompletableFuture.completedFuture(null);
        }
        return Background.then(byRule.countOffence(trigger, index.spelling.apply(caller)), counted -> {});
    }

    /**
     * Tells, at next to no cost, whether anyone may be banned on a policy, by its normalized name.
     *
     * @hidden
     */
    public boolean hasBans(String policy) {
        return index.hasBans(policy);
    }

    /**
     * The same for one kind of caller.
     *
     * @hidden
     */
    public boolean hasBans(String policy, String kind) {
        return index.hasBans(policy, kind);
    }

    /**
     * The longest ban that refuses a caller on a policy: its own, or that of one of its parts.
     *
     * @hidden
     */
    public Optional<OverrideEntry> banOf(Policy policy, Caller caller, boolean byHandOnly) {
        return Optional.ofNullable(index.banOf(policy.name(), caller, byHandOnly));
    }

    /**
     * For a ban of a caller that a request has besides those that its limits count, such as its address: a claim that
     * never spends and refuses the decision, or only reports if its limit is a shadow.
     *
     * @hidden
     */
    public Claim refusing(Claim claim, OverrideEntry ban) {
        return claim.with(index.apply(claim).compiled, new Claim.Overridden(null, false, 0, ban));
    }

    private boolean remove(OverrideEntry entry, String by, @Nullable Caller caller) {
        Row row = (entry.type() == OverrideEntry.Type.BAN_BY_RULE ? byRule.table : byHand).remove(entry.key);
        if (row != null) {
            if (entry.isBan()) {
                byRule.forgetOffences(entry).join();
            }
            raise(new OverrideEvent(OverrideEvent.Action.REMOVED, OverrideEntry.of(row), by, caller), true);
        }
        return row != null;
    }

    private Stream<OverrideEntry> stored(String policy, Caller caller) {
        String name = Names.normalize(policy);
        return Arrays.stream(index.of(digestOf(caller)))
                .filter(entry -> entry.policy().equals(name));
    }

    private long topUpsOf(Digest caller) {
        return inForce(Arrays.stream(index.of(caller)))
                .filter(entry -> entry.type() == OverrideEntry.Type.EXTRA)
                .count();
    }

    private Stream<OverrideEntry> inForce(Stream<OverrideEntry> entries) {
        long now = store.millis();
        return entries.filter(entry -> entry.endsAt > now);
    }

    private void raise(OverrideEvent event, boolean notable) {
        LOG.log(
                notable ? Level.INFO : Level.DEBUG,
                () -> Names.quote(event.by())
                        + switch (event.action()) {
                            case SET -> " set ";
                            case REMOVED -> " removed ";
                            case SHADOW_BAN -> " would have set ";
                        }
                        + event.entry());
        listeners.forEach(listener -> Background.guarded("A listener for overrides", () -> listener.accept(event)));
    }

    private static String checkBy(String by) {
        String name = by.strip();
        if (name.isEmpty()) {
            throw new IllegalArgumentException("Say who makes the change: 'by' is blank");
        }
        return name.substring(0, Math.min(name.length(), MAX_BY_LENGTH));
    }

    private static Position positionOf(String cursor) {
        Matcher parts = CURSOR.matcher(cursor);
        if (!parts.matches()) {
            throw new IllegalArgumentException("'after' is not the 'next' of an earlier page");
        }
        return new Position(Long.parseLong(parts.group(1)), Digest.ofHex(parts.group(2)));
    }
}
