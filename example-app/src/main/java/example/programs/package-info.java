/** Token buckets by kind of caller. */
@NullMarked
package example.programs;

import org.jspecify.annotations.NullMarked;
