/** Events, metrics, health and the endpoint. Not for applications: it may change in any release. */
@NullMarked
package dev.ratelimit.spring.internal.actuate;

import org.jspecify.annotations.NullMarked;
