/** Limits on the calls that the application makes to other servers. */
@NullMarked
package dev.ratelimit.spring.internal.client;

import org.jspecify.annotations.NullMarked;
