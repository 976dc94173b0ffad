/** Usage in this process, for the memory store and for the local fallback. */
@NullMarked
package dev.ratelimit.internal.memory;

import org.jspecify.annotations.NullMarked;
