package dev.ratelimit.spring.web;

import dev.ratelimit.Usage;

/** One limit's part in a decision. */
record Line(WebLimit limit, Usage usage) {}
