/** What a store is asked, and what it answers. Not for applications: it may change in any release. */
@NullMarked
package dev.ratelimit.internal;

import org.jspecify.annotations.NullMarked;
