/** All that touches Spring Security. Not for applications: it may change in any release. */
@NullMarked
package dev.ratelimit.spring.internal.security;

import org.jspecify.annotations.NullMarked;
