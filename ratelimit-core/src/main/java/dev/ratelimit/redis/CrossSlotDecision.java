package dev.ratelimit.redis;

import static java.util.stream.Collectors.groupingBy;

import dev.ratelimit.store.Action;
import dev.ratelimit.store.Operation;
import dev.ratelimit.store.Reading;
import dev.ratelimit.store.Verdict;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Applies a decision whose keys lie in several places, such as Cluster slots, which no one script call can span. The
 * parts are charged in turn, and given back if a later one refuses. So it may briefly refuse too much, and never
 * admits too much.
 */
final class CrossSlotDecision {

    private CrossSlotDecision() {}

    static boolean isSingle(List<Operation> operations, ToIntFunction<Operation> place) {
        for (int i = 1; i < operations.size(); i++) {
            if (place.applyAsInt(operations.get(i)) != place.applyAsInt(operations.get(0))) {
                return false;
            }
        }
        return true;
    }

    static List<Reading> applyInTurn(
            List<Operation> operations,
            ToIntFunction<Operation> place,
            Function<List<Operation>, List<Reading>> store) {
        Collection<List<Integer>> parts = IntStream.range(0, operations.size())
                .boxed()
                // Enforced limits go first, so that a shadow limit's node cannot use up their time.
                .sorted(Comparator.comparing(i -> operations.get(i).action() != Action.ENFORCE))
                .collect(groupingBy(i -> place.applyAsInt(operations.get(i)), LinkedHashMap::new, Collectors.toList()))
                .values();

        Reading[] readings = new Reading[operations.size()];
        BitSet charged = new BitSet();
        Verdict verdict = Verdict.ADMITTED;
        for (List<Integer> part : parts) {
            // After a refusal the rest is still read, since the longest wait may be there.
            List<Operation> asked = part.stream().map(operations::get).toList();
            List<Operation> sent = withinVerdict(asked, verdict);
            List<Reading> answers = store.apply(sent);
            Verdict partVerdict = Verdict.of(sent, answers);
            for (int i = 0; i < part.size(); i++) {
                readings[part.get(i)] = answers.get(i);
                charged.set(part.get(i), partVerdict.charges(sent.get(i).action()));
            }
            verdict = Collections.min(List.of(verdict, Verdict.of(asked, answers)));
        }

        for (List<Integer> part : parts) {
            Verdict last = verdict;
            List<Integer> undo = part.stream()
                    .filter(i ->
                            charged.get(i) && !last.charges(operations.get(i).action()))
                    .toList();
            if (!undo.isEmpty()) {
                List<Reading> answers = store.apply(undo.stream()
                        .map(i -> operations.get(i).refund(readings[i]))
                        .toList());
                for (int i = 0; i < undo.size(); i++) {
                    readings[undo.get(i)] =
                            answers.get(i).with(Reading.FITS, answers.get(i).source());
                }
            }
        }
        return Arrays.asList(readings);
    }

    private static List<Operation> withinVerdict(List<Operation> operations, Verdict verdict) {
        return operations.stream()
                .map(operation -> operation.action().charges() && !verdict.charges(operation.action())
                        ? operation.peek()
                        : operation)
                .toList();
    }
}
