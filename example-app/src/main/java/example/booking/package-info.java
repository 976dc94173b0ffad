/** Read and write budgets for each restaurant. */
@NullMarked
package example.booking;

import org.jspecify.annotations.NullMarked;
