package dev.ratelimit.internal.memory;

import dev.ratelimit.internal.Reading;
import dev.ratelimit.internal.Ticket;
import java.util.TreeMap;

/** The {@linkplain Ticket tickets} that wait for one caller's usage of one meter. */
final class QueueState extends Entry {

    private static final int FIXED_BYTES = 80;
    private static final int PLACE_BYTES = 96;

    private record Place(long amount, long expiry) {}

    private final TreeMap<Long, Place> places = new TreeMap<>();

    /** The amount that waits before a ticket. */
    long ahead(Ticket ticket, long now) {
        places.values().removeIf(place -> place.expiry <= now);
        long amount = 0;
        for (Place place : places.headMap(ticket.number() - ticket.headStart()).values()) {
            amount += place.amount;
        }
        return amount;
    }

    void join(Ticket ticket, long amount, Reading reading) {
        long wait = ticket.patience() == Ticket.POLLING ? 0 : reading.waitMillis();
        long end = reading.time() + wait + Ticket.GRACE_MILLIS;
        places.put(ticket.number(), new Place(amount, end));
        if (places.size() > Ticket.MAX_QUEUED) {
            places.pollLastEntry();
        }
        expiry = Math.max(expiry, end);
    }

    void leave(Ticket ticket) {
        places.remove(ticket.number());
    }

    @Override
    int bytes() {
        return FIXED_BYTES + PLACE_BYTES * places.size();
    }

    @Override
    float spent(long now) {
        return KEEP;
    }
}
