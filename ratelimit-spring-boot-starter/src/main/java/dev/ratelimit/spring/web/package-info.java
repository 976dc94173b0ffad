/** A request's way through the filters. Not for applications: it may change in any release. */
@NullMarked
package dev.ratelimit.spring.web;

import org.jspecify.annotations.NullMarked;
