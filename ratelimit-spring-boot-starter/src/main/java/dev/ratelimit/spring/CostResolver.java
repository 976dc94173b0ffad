package dev.ratelimit.spring;

import jakarta.servlet.http.HttpServletRequest;

/** Computes how many requests one counts as. A policy or an annotation names the bean as its cost resolver. */
@FunctionalInterface
public interface CostResolver {

    /** Returns the cost. If it is below 1, or the call throws, the fixed cost applies; where none is set, a 400. */
    long resolve(HttpServletRequest request);
}
