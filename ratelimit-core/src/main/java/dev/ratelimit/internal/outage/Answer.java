package dev.ratelimit.internal.outage;

import dev.ratelimit.internal.Reading;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** What became of something that was meant for a remote store. */
public sealed interface Answer {

    /** It was applied. */
    record Readings(List<Reading> readings) implements Answer {}

    /**
     * It was sent, and its deadline has passed.
     *
     * @param outcome any of the other answers: from a late reply, or when there is no more hope of one
     * @param outcomeAtReturn the same, or {@link Failed#IN_DOUBT} if that is not known when the store serves again
     */
    record Overdue(CompletableFuture<Answer> outcome, CompletableFuture<Answer> outcomeAtReturn) implements Answer {}

    /** It gave no readings. */
    enum Failed implements Answer {
        /** It was not applied, and never will be. */
        NOT_RUN,
        /** It may have been applied, so it must not be sent again. */
        IN_DOUBT
    }

    /** The last word, which is never {@link Overdue}. */
    default CompletableFuture<Answer> outcome() {
        return CompletableFuture.completedFuture(this);
    }

    /** What is known before anything is written back. */
    default CompletableFuture<Answer> outcomeAtReturn() {
        return outcome();
    }
}
