/** A gateway, which cannot share the benchmark's class path. */
@NullMarked
package benchmarks.gateway;

import org.jspecify.annotations.NullMarked;
