package dev.ratelimit.spring;

import jakarta.servlet.http.HttpServletRequest;
import org.jspecify.annotations.Nullable;

/** Computes what a limit counts by. A limit names the bean as {@code key: bean:<name>}. */
@FunctionalInterface
public interface KeyResolver {

    /** Returns the key. If it is null or blank, or the call throws, the limit's {@code on-missing-key} applies. */
    @Nullable
    String resolve(HttpServletRequest request);
}
