package dev.ratelimit.spring.internal.http;

import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.PolicyUse;
import java.util.List;
import org.springframework.web.util.pattern.PathPattern;

/** A policy that applies to a request, and the path by which it does. */
public record Match(HttpPolicy.Attachment attachment, Charge charge, PathRule rule, RequestPath.Form path) {

    /** What the request pays. */
    public enum Charge {
        /** Its cost. */
        COST,
        /** Nothing, but it gets the headers. */
        FREE,
        /** Nothing, and it gets only a request id. */
        EXCLUDED
    }

    public PolicyUse use() {
        return attachment.use();
    }

    /** The limits that refuse or report such a request. */
    public List<LimitRule> enforcedLimits(String method) {
        return use().policy().allLimits().stream()
                .filter(limit -> charge != Charge.EXCLUDED && !limit.limit().shadow() && use().covers(limit, method))
                .toList();
    }

    PathPattern pattern() {
        return rule.pattern();
    }

    @SuppressWarnings("ReferenceEquality") // An annotation's attachment may equal it.
    boolean isByPath() {
        return attachment == policy().byPath;
    }

    HttpPolicy policy() {
        return attachment.policy();
    }
}
