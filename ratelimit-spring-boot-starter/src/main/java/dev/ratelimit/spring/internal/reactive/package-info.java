/** The adapter for WebFlux and Spring Cloud Gateway: it fetches a request's facts, and writes the result. Nothing here blocks. */
@NullMarked
package dev.ratelimit.spring.internal.reactive;

import org.jspecify.annotations.NullMarked;
