/** A peer that cannot share the benchmark's class path. */
@NullMarked
package benchmarks.peer;

import org.jspecify.annotations.NullMarked;
