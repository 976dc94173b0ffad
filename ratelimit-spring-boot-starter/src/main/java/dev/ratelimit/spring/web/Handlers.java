package dev.ratelimit.spring.web;

import jakarta.servlet.http.HttpServletRequest;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.web.servlet.HandlerExecutionChain;
import org.springframework.web.servlet.HandlerMapping;
import org.springframework.web.servlet.function.support.RouterFunctionMapping;
import org.springframework.web.util.ServletRequestPathUtils;

/** Asks Spring MVC which handler it would choose. That costs as much as its own look-up, so it is the last resort. */
public record Handlers(List<HandlerMapping> mappings) {

    /** Tells whether functional routes may serve a path that an annotated route matches too. */
    boolean haveRouterFunctions() {
        return mappings.stream()
                .anyMatch(mapping ->
                        mapping instanceof RouterFunctionMapping router && router.getRouterFunction() != null);
    }

    /** Returns null if there is none, or if Spring MVC would answer with an error such as 405 or 415. */
    @Nullable
    HandlerExecutionChain find(HttpServletRequest request) {
        try {
            HttpServletRequest scratch = new ScratchRequest(request);
            ServletRequestPathUtils.parseAndCache(scratch);
            for (HandlerMapping mapping : mappings) {
                HandlerExecutionChain chain = mapping.getHandler(scratch);
                if (chain != null) {
                    return chain;
                }
            }
            return null;
        } catch (Exception noHandler) {
            return null;
        }
    }
}
