/** The model and the {@link dev.ratelimit.RateLimiter}. Nothing here needs Spring. */
@NullMarked
package dev.ratelimit;

import org.jspecify.annotations.NullMarked;
