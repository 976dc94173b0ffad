package dev.ratelimit.internal;

/**
 * A waiter's place in the queue that a store keeps beside a meter, so that all instances serve their waiters in one
 * order. An amount with a ticket fits only if the amounts of all earlier tickets fit as well. Operations with no ticket
 * never look at the queue.
 *
 * <p>A refused ticket stays only in the queue of the meter that has its decision's longest wait, so that it holds up
 * nobody elsewhere. It lapses {@link #GRACE_MILLIS} after its turn, in case its instance has died. Its number is its
 * place, so it loses nothing by lapsing and coming back.
 *
 * @param number when the waiter arrived, in microseconds on the store's clock
 * @param patience in milliseconds: a ticket whose turn is further off does not join. Or {@link #POLLING}
 * @param headStart in microseconds: it need not leave room for tickets that are no earlier than by this
 */
public record Ticket(long number, long patience, long headStart) {

    /** The patience of a waiter whose turn no clock can tell. It always joins, and must ask again within the grace. */
    public static final long POLLING = -1;

    public static final long GRACE_MILLIS = 500;

    /** A queue holds this many of the earliest tickets. Later ones wait behind all of those. */
    public static final int MAX_QUEUED = 256;

    /** Tells whether the ticket joins the queue, given the reading for it. */
    public boolean joins(Reading reading) {
        return patience == POLLING || reading.waitMillis() <= patience;
    }
}
