/** The Redis store. It needs Lettuce on the class path. */
@NullMarked
package dev.ratelimit.redis;

import org.jspecify.annotations.NullMarked;
