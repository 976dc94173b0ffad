package dev.ratelimit.store;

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
            if (!readings.get(i).fits()) {
                Action action = operations.get(i).action();
                if (action == Action.ENFORCE) {
                    return REFUSED;
                }
                if (action == Action.SHADOW) {
                    verdict = SHADOW_REFUSED;
                }
            }
        }
        return verdict;
    }

    public boolean charges(Action action) {
        return action == Action.ENFORCE ? this != REFUSED : action == Action.SHADOW && this == ADMITTED;
    }
}
