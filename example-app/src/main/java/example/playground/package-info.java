/** What the home page needs beyond the four APIs. */
@NullMarked
package example.playground;

import org.jspecify.annotations.NullMarked;
