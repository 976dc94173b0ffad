/** Policies as every door sees them: keys, costs, refunds and responses. It needs no web classes. */
@NullMarked
package dev.ratelimit.spring.internal.policy;

import org.jspecify.annotations.NullMarked;
