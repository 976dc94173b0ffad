/** Reads and checks properties and annotations. Not for applications: it may change in any release. */
@NullMarked
package dev.ratelimit.spring.internal.config;

import org.jspecify.annotations.NullMarked;
