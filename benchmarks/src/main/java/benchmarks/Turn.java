package benchmarks;

import java.time.Duration;

/** One contender's go at a row's work. */
@FunctionalInterface
interface Turn {

    Sample take(Duration duration);
}
