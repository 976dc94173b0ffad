package dev.ratelimit.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Algorithm;
import dev.ratelimit.OnOutage;
import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Meter;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** The order of the calls, which real servers answer too soon to show. Each operation has a place of its own. */
class CrossSlotDecisionTest {

    private static final Digest NAME = Digest.of("l");
    private static final Meter METER =
            new Meter(Algorithm.FIXED_WINDOW, NAME, NAME, 1, 0, 1_000, null, false, OnOutage.LOCAL);
    private static final List<Reading> FITS = List.of(new Reading(1, 2_000, Reading.FITS, 1_000));
    private static final List<Reading> FULL = List.of(new Reading(1, 2_000, 2_000, 1_000));

    private final List<String> sent = new ArrayList<>();
    private final List<CompletableFuture<List<Reading>>> replies = new ArrayList<>();

    @Test
    void enforcedPartsGoFirstAndEachChargeWaitsForTheOneBefore() {
        CompletableFuture<List<Reading>> decision = decide(Action.SHADOW, Action.ENFORCE, Action.ENFORCE);

        assertThat(sent).containsExactly("ENFORCE 1");
        replies.get(0).complete(FITS);
        assertThat(sent).containsExactly("ENFORCE 1", "ENFORCE 2");
        replies.get(1).complete(FITS);
        assertThat(sent).containsExactly("ENFORCE 1", "ENFORCE 2", "SHADOW 0");
        replies.get(2).complete(FITS);
        assertThat(decision).isCompleted();
    }

    @Test
    void afterARefusalTheRestAreOnlyReadAndAllAtOnce() {
        CompletableFuture<List<Reading>> decision = decide(Action.ENFORCE, Action.ENFORCE, Action.ENFORCE);

        replies.get(0).complete(FULL);

        assertThat(sent).containsExactly("ENFORCE 0", "PEEK 1", "PEEK 2");
        assertThat(decision).isNotDone();
    }

    private CompletableFuture<List<Reading>> decide(Action... actions) {
        List<Operation> operations = new ArrayList<>();
        for (Action action : actions) {
            operations.add(new Operation(action, METER, new Digest(0, operations.size()), 1));
        }
        return new CrossSlotDecision(operations, operation -> operation.caller().low(), part -> {
                    sent.add(part.get(0).action() + " " + part.get(0).caller().low());
                    CompletableFuture<List<Reading>> reply = new CompletableFuture<>();
                    replies.add(reply);
                    return reply;
                })
                .apply();
    }
}
