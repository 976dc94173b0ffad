/**
 * What the limiter asks of a store. Applications name only {@link dev.ratelimit.store.Store}, its status and its
 * exception; the other types may change in any release.
 */
@NullMarked
package dev.ratelimit.store;

import org.jspecify.annotations.NullMarked;
