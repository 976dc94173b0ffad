/** What instances share besides usage: published policies, and who is calling. Not for applications: it may change in any release. */
@NullMarked
package dev.ratelimit.spring.internal.fleet;

import org.jspecify.annotations.NullMarked;
