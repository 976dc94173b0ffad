package dev.ratelimit.internal;

import java.util.List;

/** Which operations of a decision are charged. */
public enum Verdict {
    /** None. */
    REFUSED,
    /** The enforced ones; a shadow limit would have refused. */
    SHADOW_REFUSED,
    /** The enforced and the shadow ones. */
    ADMITTED;

    public static Verdict of(List<Operation> operations, List<Reading> readings) {
        Verdict verdict = ADMITTED;
        for (int i = 0; i < operations.size(); i++) {
            verdict = verdict.and(of(operations.get(i), readings.get(i)));
        }
        return verdict;
    }

    /** The verdict on one operation alone. */
    public static Verdict of(Operation operation, Reading reading) {
        if (reading.fits()) {
            return ADMITTED;
        }
        Action action = operation.action();
        return action == Action.ENFORCE ? REFUSED : action == Action.SHADOW ? SHADOW_REFUSED : ADMITTED;
    }

    /** The operations, with each charge that this verdict rules out turned into a read. */
    public List<Operation> restrict(List<Operation> operations) {
        return this == ADMITTED
                ? operations
                : operations.stream()
                        .map(it -> it.action().charges() && !charges(it.action()) ? it.peek() : it)
                        .toList();
    }

    /** The verdict on two parts of one decision. */
    public Verdict and(Verdict other) {
        return compareTo(other) <= 0 ? this : other;
    }

    public boolean charges(Action action) {
        return action == Action.ENFORCE ? this != REFUSED : action == Action.SHADOW && this == ADMITTED;
    }
}
