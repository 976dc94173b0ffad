package dev.ratelimit.spring.internal.policy;

import dev.ratelimit.Usage;

/** One limit's part in a decision. */
public record AppliedLimit(LimitRule rule, Unit unit, Usage usage) {}
