/** The rules for web requests, with no Servlet or Reactor type. {@link dev.ratelimit.spring.internal.http.HttpLimiter} lists the steps. */
@NullMarked
package dev.ratelimit.spring.internal.http;

import org.jspecify.annotations.NullMarked;
