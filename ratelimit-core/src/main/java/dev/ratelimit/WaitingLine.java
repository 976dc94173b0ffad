package dev.ratelimit;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.internal.Ticket;
import dev.ratelimit.store.Store;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * This instance's waiters for one set of limits and callers, in order of arrival. Only the timer's thread touches it.
 *
 * <p>A waiter holds nothing but a place, and is charged by an ordinary decision when its turn has come. So one that
 * gives up has spent nothing, and a pause or a change of numbers applies to it as to anyone.
 *
 * <p>Only the front of the line asks the store. The same call puts the others into the store's queue, which orders them
 * among the waiters of other lines and instances, and brings back their turns. So most waiters cost one call.
 */
final class WaitingLine {

    private static final int MAX_BATCH = 32;
    private static final int MAX_FOLLOWERS = 64;

    /** Newcomers get a call of their own if the next one is further off than this, but not more often than that. */
    private static final long TELL_WITHIN = MILLISECONDS.toNanos(300);

    private static final long TELL_INTERVAL = MILLISECONDS.toNanos(100);

    /** Nothing tells of another instance's release or refund. A poll comes well within the queue's grace. */
    private static final long MIN_POLL = MILLISECONDS.toNanos(20);

    private static final long MAX_REFUND_POLL = MILLISECONDS.toNanos(50);
    private static final long MAX_POLL = MILLISECONDS.toNanos(Ticket.GRACE_MILLIS / 2);
    private static final long MAX_MARGIN = MILLISECONDS.toNanos(40);

    /** How often a sleeping line looks whether the store's clock has jumped, as a test's does. */
    private static final long MAX_SLEEP = MILLISECONDS.toNanos(250);

    final Object key;
    private final WaitingRoom room;
    private final Store store;
    private final Attempt shape;
    private List<Waiter> waiters = new ArrayList<>();
    private int threads;

    private List<Reading> readings;
    private long heardAt;

    /** The store's clock as this instance estimated it, just before it asked for the readings. */
    private long askedAtOnStore;

    /** Has every waiter added. */
    private Forecast forecast;

    /** The claim whose limit last had the longest wait; negative if only a pause had one. */
    private int bottleneck;

    /** How many at the front are expected to fit now. */
    private int ready;

    /** The calls that newcomers may still be given, so that no more than two are made for each waiter. */
    private int spareCalls;

    private long margin;
    private boolean polls;
    private boolean forRefunds;
    private boolean asking;
    private boolean woken;
    private long askAt;
    private long turn;
    private long alarm;

    WaitingLine(
            WaitingRoom room,
            Store store,
            Object key,
            Attempt shape,
            List<Reading> refusal,
            long heardAt,
            long askedAtOnStore) {
        this.room = room;
        this.store = store;
        this.key = key;
        this.shape = shape;
        this.readings = refusal;
        this.heardAt = heardAt;
        this.askedAtOnStore = askedAtOnStore;
        this.forecast = new Forecast(refusal, heardAt);
        this.bottleneck = shape.bottleneck(refusal);
    }

    /** The usages whose refund, release or reset may let the line move. */
    List<Digest> usages() {
        return shape.operations.stream().map(Operation::identity).toList();
    }

    long firstTicket() {
        return waiters.isEmpty() ? Long.MAX_VALUE : waiters.get(0).ticket;
    }

    /** Tells whether the line is short of room in this usage, as far as it knows. */
    boolean waitsFor(Digest usage) {
        return asking || shape.operations.get(blocked()).identity().equals(usage);
    }

    void add(Waiter waiter) {
        int place = waiters.size();
        while (place > 0 && waiters.get(place - 1).ticket > waiter.ticket) {
            place--;
        }
        boolean last = place == waiters.size();
        Forecast.Outlook outlook = forecast.of(waiter, Waiter.now());
        if ((last && !outlook.inTime()) || !room.reserve(waiter, waiters.size(), threads)) {
            refuse(waiter, outlook.inTime() && outlook.forRefunds());
            if (waiters.isEmpty() && !asking) {
                room.close(this);
            }
            return;
        }
        waiter.line = this;
        waiters.add(place, waiter);
        threads += waiter.blocksThread ? 1 : 0;
        spareCalls += waiter.told ? 0 : 1;
        if (last && place > 0 && !waiter.gaveUp) {
            forecast.add(waiter);
            if (!asking) {
                sleepUntil(Math.min(waiter.told ? Forecast.NEVER : tellAt(), outlook.pollUntil()));
            }
        } else if (!asking) {
            review();
        }
    }

    /** Something was given back, so the waiters may fit earlier than they were told. */
    void wake() {
        woken = true;
        if (!polls) {
            waiters.forEach(Waiter::forgetTurns);
        }
        if (!asking) {
            ask();
        }
    }

    void gaveUp() {
        if (!asking) {
            review();
        }
    }

    void overridesChanged(OverrideIndex overrides) {
        boolean any = false;
        for (Waiter waiter : waiters) {
            waiter.outdated = waiter.attempt.isOutdated(overrides);
            any |= waiter.outdated;
        }
        if (any && !asking) {
            review();
        }
    }

    private void ask() {
        asking = true;
        woken = false;
        alarm = 0;
        long askedAt = store.millis();
        List<Waiter> batch = List.copyOf(waiters.subList(0, Math.min(Math.max(1, ready), waiters.size())));
        List<Waiter> followers = followers(batch.size());
        List<List<Operation>> sent = new ArrayList<>();
        batch.forEach(waiter -> sent.add(waiter.operations(forRefunds, headStart(waiter))));
        followers.forEach(
                waiter -> sent.get(batch.size() - 1).add(waiter.operation(bottleneck, Action.QUEUE, forRefunds, 0)));
        List<CompletableFuture<List<Reading>>> replies =
                sent.stream().map(room::apply).toList();
        Background.whenDone(
                CompletableFuture.allOf(replies.toArray(CompletableFuture<?>[]::new)),
                () -> heard(batch, followers, sent, replies, askedAt));
    }

    /**
     * A slot that is kept for another instance's waiter stays idle until that instance polls. So one who is here to take
     * it may pass those who have waited only a little longer.
     */
    private long headStart(Waiter waiter) {
        return polls ? NANOSECONDS.toMicros(MIN_POLL + (Waiter.now() - waiter.arrivedAt) / 5) : 0;
    }

    /** Those who are next, twice as many as are asking so that a long line speeds up, and those who were never told. */
    private List<Waiter> followers(int from) {
        List<Waiter> followers = new ArrayList<>();
        int end = bottleneck < 0 ? 0 : Math.min(waiters.size(), Ticket.MAX_QUEUED);
        for (int i = from; i < end && followers.size() < MAX_FOLLOWERS; i++) {
            if (i < from + Math.min(2 * from, MAX_BATCH) || !waiters.get(i).told) {
                followers.add(waiters.get(i));
            }
        }
        return followers;
    }

    private void heard(
            List<Waiter> batch,
            List<Waiter> followers,
            List<List<Operation>> sent,
            List<CompletableFuture<List<Reading>>> replies,
            long askedAt) {
        asking = false;
        heardAt = Waiter.now();
        askedAtOnStore = askedAt;
        int count = shape.operations.size();
        int last = batch.size() - 1;
        if (replies.stream().anyMatch(CompletableFuture::isCompletedExceptionally)) {
            fail(batch, replies);
            return;
        }
        List<Reading> turns = replies.get(last).join();
        ready = 0;
        for (int i = 0; i < followers.size(); i++) {
            Waiter follower = followers.get(i);
            follower.toldTurn(shape.chargeOf(bottleneck), sent.get(last).get(count + i), turns.get(count + i), heardAt);
            ready += ready == i && ready < MAX_BATCH && turns.get(count + i).fits() ? 1 : 0;
        }

        boolean refused = false;
        for (int i = 0; i <= last; i++) {
            Waiter waiter = batch.get(i);
            List<Reading> own = replies.get(i).join().subList(0, count);
            readings = refused ? readings : own;
            if (waiter.attempt.outcome(own) != Outcome.REFUSED) {
                waiter.answer.complete(own);
            } else {
                waiter.refused(sent.get(i), own, heardAt);
                refused = true;
            }
        }
        if (refused) {
            ready = 0;
            spareCalls--;
            margin /= 2;
            moveBottleneck(shape.bottleneck(readings));
        } else {
            margin = followers.isEmpty() ? 0 : margin(sent.get(last).get(count), turns.get(count));
        }
        review();
    }

    /**
     * A turn that is further off than the limit's size depends on other instances' waiters being punctual. Coming a
     * little after it spares a refused call.
     */
    private static long margin(Operation next, Reading turn) {
        return turn.level() + next.amount() > next.meter().size() && turn.level() > 0
                ? Math.min(MILLISECONDS.toNanos(turn.waitMillis()) / 10, MAX_MARGIN)
                : 0;
    }

    private void moveBottleneck(int claim) {
        if (claim >= 0 && claim != bottleneck) {
            bottleneck = claim;
            waiters.forEach(waiter -> waiter.told = false);
        }
    }

    /** Only a store that breaks its contract fails. */
    @SuppressWarnings("FutureReturnValueIgnored")
    private void fail(List<Waiter> batch, List<CompletableFuture<List<Reading>>> replies) {
        for (int i = 0; i < batch.size(); i++) {
            Waiter waiter = batch.get(i);
            replies.get(i).thenAccept(waiter.answer::complete).exceptionally(failure -> {
                waiter.answer.completeExceptionally(failure);
                return null;
            });
        }
        review();
    }

    /** Lets go of those who are answered, refuses those who cannot be served in time, and plans the next call. */
    private void review() {
        long now = Waiter.now();
        long firstExpiry = Forecast.NEVER;
        boolean untold = false;
        boolean movedUp = false;
        Forecast.Outlook front = null;
        List<Waiter> staying = new ArrayList<>(waiters.size());
        forecast = new Forecast(readings, heardAt);
        for (Waiter waiter : waiters) {
            if (movedUp) {
                // It was told a turn behind one that has left.
                waiter.forgetTurns();
            }
            Forecast.Outlook outlook = forecast.of(waiter, now);
            if (waiter.answer.isDone() || waiter.gaveUp || waiter.outdated || !outlook.inTime()) {
                if (!waiter.answer.isDone()) {
                    movedUp |= waiter.leave != null;
                    woken |= movedUp && front == null;
                    refuse(waiter, false);
                }
                threads -= waiter.blocksThread ? 1 : 0;
                room.release(waiter);
            } else {
                front = front == null ? outlook : front;
                untold |= !waiter.told && bottleneck >= 0 && staying.size() < Ticket.MAX_QUEUED;
                firstExpiry = Math.min(firstExpiry, outlook.pollUntil());
                staying.add(waiter);
                forecast.add(waiter);
            }
        }
        waiters = staying;
        if (front == null) {
            alarm = 0;
            room.close(this);
            return;
        }
        polls = front.polls();
        forRefunds = front.forRefunds();
        turn = front.turn();
        askAt = woken ? now : Math.max(turn == 0 ? now : turn + margin, polls ? nextPoll(now) : 0);
        alarm = 0;
        sleepUntil(Math.min(untold ? tellAt() : Forecast.NEVER, firstExpiry));
    }

    private long nextPoll(long now) {
        long waited = now - waiters.get(0).arrivedAt;
        return heardAt + Math.min(Math.max(waited / 8, MIN_POLL), forRefunds ? MAX_REFUND_POLL : MAX_POLL);
    }

    /** Brings the next call forward for newcomers, who must soon learn if other instances' waiters leave them no time. */
    private long tellAt() {
        if (spareCalls > 0 && askAt - Waiter.now() > TELL_WITHIN) {
            askAt = heardAt + TELL_INTERVAL;
        }
        return askAt;
    }

    /** Sets the alarm for this time or for the next call, unless it is set for earlier. */
    private void sleepUntil(long time) {
        long now = Waiter.now();
        long at = Math.max(now, Math.min(Math.min(time, askAt), now + MAX_SLEEP));
        if (alarm == 0 || at < alarm) {
            alarm = at;
            Background.after(at - now, () -> {
                if (alarm == at) {
                    ring();
                }
            });
        }
    }

    private void ring() {
        long now = Waiter.now();
        long onStore = MILLISECONDS.toNanos(store.millis() - askedAtOnStore);
        boolean jumped = turn > now && onStore >= turn - heardAt;
        if (jumped) {
            waiters.forEach(Waiter::forgetTurns);
        }
        if (now >= askAt || jumped) {
            ask();
        } else {
            review();
        }
    }

    private void refuse(Waiter waiter, boolean soon) {
        long elapsed = Math.max(0, store.millis() - askedAtOnStore);
        room.leave(waiter);
        waiter.answer.complete(forecast.refusal(waiter, blocked(), elapsed, soon));
    }

    /** The operation that holds the line up. */
    private int blocked() {
        return bottleneck >= 0 ? shape.chargeOf(bottleneck) : shape.firstPause();
    }
}
