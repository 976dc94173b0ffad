/** The operators' console. */
@NullMarked
package example.console;

import org.jspecify.annotations.NullMarked;
