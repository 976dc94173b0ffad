/** Describes the limits to springdoc. Not for applications: it may change in any release. */
@NullMarked
package dev.ratelimit.spring.internal.openapi;

import org.jspecify.annotations.NullMarked;
