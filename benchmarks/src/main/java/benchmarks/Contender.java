package benchmarks;

import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/** One client of one limiter, with a connection of its own. */
interface Contender {

    /** A burst that no run uses up. Each bucket refills one a second, so its state lives through the run. */
    int AMPLE = 100_000_000;

    /** One token bucket for each id. */
    IntPredicate bucket(String name, String[] ids, int burst);

    /** A bucket and a daily cap for each id, and a bucket for each address. */
    IntPredicate booking(String[] ids, String[] addresses);

    static String[] ids(String prefix, int count) {
        return IntStream.range(0, count).mapToObj(i -> prefix + i).toArray(String[]::new);
    }
}
