/** The benchmark that docs/performance.md reports. */
@NullMarked
package benchmarks;

import org.jspecify.annotations.NullMarked;
