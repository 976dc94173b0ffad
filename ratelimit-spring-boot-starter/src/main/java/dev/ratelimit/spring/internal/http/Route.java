package dev.ratelimit.spring.internal.http;

import dev.ratelimit.spring.internal.policy.PolicyRule;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.springframework.util.StringUtils;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.util.pattern.PathPattern;

/** One path pattern of a handler method, and the policies that annotations attach to it. */
public final class Route {

    final PathPattern pattern;
    final WebStack.Mapping mapping;
    final List<HttpPolicy.Attachment> attachments;

    /** Such a pattern also matches paths that another handler mapping may serve first. */
    final boolean broad;

    Route(PathPattern pattern, WebStack.Mapping mapping, List<HttpPolicy.Attachment> attachments, boolean contested) {
        this.pattern = pattern;
        this.mapping = mapping;
        this.attachments = attachments;
        String text = pattern.getPatternString();
        this.broad = (contested && pattern.hasPatternSyntax())
                || PathIndex.takesTheRest(text)
                || Arrays.stream(StringUtils.tokenizeToStringArray(text, "/")).noneMatch(PathIndex::isLiteral);
    }

    public boolean isFor(HandlerMethod other) {
        return mapping.handler().getMethod().equals(other.getMethod())
                && mapping.handler().getBeanType().equals(other.getBeanType());
    }

    public boolean has(PolicyRule policy) {
        return attachments.stream()
                .anyMatch(attachment -> attachment.policy().rule.name().equals(policy.name()));
    }

    @Override
    public String toString() {
        return (String.join(",", new TreeSet<>(mapping.methods())) + " " + pattern).strip();
    }

    boolean accepts(String method) {
        Set<String> methods = mapping.methods();
        return methods.isEmpty() || methods.contains(method) || (method.equals("HEAD") && methods.contains("GET"));
    }
}
