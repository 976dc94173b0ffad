package dev.ratelimit.spring.internal.policy;

/** When a policy is applied to a request. */
public enum Stage {
    /** Before Spring Security, by keys that need no principal. A later refusal does not undo the charge. */
    BEFORE_AUTHENTICATION,
    /** After every other filter, in one decision with the other such policies. */
    AFTER_AUTHENTICATION
}
