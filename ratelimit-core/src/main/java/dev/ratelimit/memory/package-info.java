/** The in-process store. */
@NullMarked
package dev.ratelimit.memory;

import org.jspecify.annotations.NullMarked;
