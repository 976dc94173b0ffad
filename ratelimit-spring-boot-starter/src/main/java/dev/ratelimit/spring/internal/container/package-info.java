/** What only a servlet container knows: a request's real peer, and its limits on forms. WebFlux can run on one too. */
@NullMarked
package dev.ratelimit.spring.internal.container;

import org.jspecify.annotations.NullMarked;
