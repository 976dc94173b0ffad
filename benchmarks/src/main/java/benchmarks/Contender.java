package benchmarks;

import java.util.concurrent.CompletionStage;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One client of one limiter, with a connection of its own. */
interface Contender {

    /** A burst that no run uses up. Each bucket refills one a second, so its state lives through the run. */
    int AMPLE = 100_000_000;

    /** One token bucket for each id. */
    IntPredicate bucket(String name, String[] ids, int burst);

    /** A bucket and a daily cap for each id, and a bucket for each address. */
    IntPredicate booking(String[] ids, String[] addresses);

    /** "So many a minute" for each id, in the algorithm that a user gets by default. */
    default IntPredicate rate(String name, String[] ids) {
        return bucket(name, ids, AMPLE);
    }

    /** One bucket for each id, without blocking. */
    IntFunction<CompletionStage<Boolean>> asyncBucket(String[] ids);

    /** Takes a slot and releases it. Null if the limiter has no slots. */
    default @Nullable IntPredicate slot(String[] ids) {
        return null;
    }

    /** Reserves 100, and then settles at 40. Null if the limiter cannot give any back. */
    default @Nullable IntPredicate reserveAndSettle(String[] ids) {
        return null;
    }

    static String[] ids(String prefix, int count) {
        return IntStream.range(0, count).mapToObj(i -> prefix + i).toArray(String[]::new);
    }
}
