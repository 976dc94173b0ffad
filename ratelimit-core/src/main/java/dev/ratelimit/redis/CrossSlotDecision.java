package dev.ratelimit.redis;

import static java.util.stream.Collectors.groupingBy;

import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.internal.Verdict;
import dev.ratelimit.store.Store;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Applies a decision whose keys lie in several places, such as Cluster slots, which no one script call can span. The
 * parts are charged in turn, and given back if a later one refuses. So it may briefly refuse too much, and never admits
 * too much. Charged all at once, two racing decisions could each take the last room in one place and both be refused.
 * Parts that charge nothing do not wait for their turn.
 */
final class CrossSlotDecision {

    private final List<Operation> operations;
    private final Store store;

    /** The indexes of each place's operations. */
    private final List<List<Integer>> parts;

    private final Reading[] readings;
    private final BitSet charged = new BitSet();
    private final List<CompletableFuture<?>> underWay = new ArrayList<>();
    private Verdict verdict = Verdict.ADMITTED;

    /** The store is given the operations of one place at a time. */
    CrossSlotDecision(List<Operation> operations, ToLongFunction<Operation> place, Store store) {
        this.operations = operations;
        this.store = store;
        this.readings = new Reading[operations.size()];
        this.parts = List.copyOf(IntStream.range(0, operations.size())
                .boxed()
                // Enforced limits go first, so that a shadow limit's server cannot use up their time.
                .sorted(Comparator.comparing(i -> operations.get(i).action() != Action.ENFORCE))
                .collect(groupingBy(i -> place.applyAsLong(operations.get(i)), LinkedHashMap::new, Collectors.toList()))
                .values());
    }

    static boolean isSingle(List<Operation> operations, ToLongFunction<Operation> place) {
        for (int i = 1; i < operations.size(); i++) {
            if (place.applyAsLong(operations.get(i)) != place.applyAsLong(operations.get(0))) {
                return false;
            }
        }
        return true;
    }

    CompletableFuture<List<Reading>> apply() {
        CompletableFuture<?> turn = CompletableFuture.completedFuture(null);
        for (List<Integer> part : parts) {
            turn = turn.thenCompose(previous -> start(part));
        }
        return turn.thenCompose(started -> allUnderWay())
                .thenCompose(answered -> {
                    parts.forEach(this::undoExcess);
                    return allUnderWay();
                })
                .thenApply(undone -> Arrays.asList(readings));
    }

    /** Completes when the next part may start. */
    private CompletableFuture<Void> start(List<Integer> part) {
        List<Operation> asked = part.stream().map(operations::get).toList();
        // After a refusal the rest is still read, since the longest wait may be there.
        List<Operation> sent = verdict.restrict(asked);
        CompletableFuture<Void> done = store.apply(sent).thenAccept(answers -> note(part, asked, sent, answers));
        underWay.add(done);
        return sent.stream().anyMatch(operation -> operation.action().charges())
                ? done
                : CompletableFuture.completedFuture(null);
    }

    private synchronized void note(
            List<Integer> part, List<Operation> asked, List<Operation> sent, List<Reading> answers) {
        Verdict ofPart = Verdict.of(sent, answers);
        for (int i = 0; i < part.size(); i++) {
            readings[part.get(i)] = answers.get(i);
            charged.set(part.get(i), ofPart.charges(sent.get(i).action()));
        }
        verdict = verdict.and(Verdict.of(asked, answers));
    }

    private void undoExcess(List<Integer> part) {
        List<Integer> excess = part.stream()
                .filter(i ->
                        charged.get(i) && !verdict.charges(operations.get(i).action()))
                .toList();
        if (!excess.isEmpty()) {
            List<Operation> undoing = excess.stream()
                    .map(i -> operations.get(i).undo(readings[i]))
                    .toList();
            underWay.add(store.apply(undoing).thenAccept(answers -> {
                for (int i = 0; i < excess.size(); i++) {
                    Reading answer = answers.get(i);
                    readings[excess.get(i)] = answer.with(Reading.FITS, answer.source());
                }
            }));
        }
    }

    private CompletableFuture<Void> allUnderWay() {
        return CompletableFuture.allOf(underWay.toArray(CompletableFuture<?>[]::new));
    }
}
