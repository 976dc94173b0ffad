package dev.ratelimit.spring;

import jakarta.servlet.http.HttpServletRequest;

/** Computes how many requests one counts as. A policy or an annotation names the bean as its cost resolver. */
@FunctionalInterface
public interface CostResolver {

    /** Returns the cost. If it is below 1, or the call throws, the request has the fixed cost, by default 1. */
    long resolve(HttpServletRequest request);
}
