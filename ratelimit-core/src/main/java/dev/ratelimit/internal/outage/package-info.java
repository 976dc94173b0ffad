/** Stands in for a remote store that is away, and writes the usage back later. Not for applications. */
@NullMarked
package dev.ratelimit.internal.outage;

import org.jspecify.annotations.NullMarked;
