package dev.ratelimit.spring.web;

import java.util.List;
import java.util.Set;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.util.pattern.PathPattern;

/**
 * One path pattern of a handler method, and the policies that annotations attach to it.
 *
 * @param methods empty for all
 */
public record Route(PathPattern pattern, Set<String> methods, HandlerMethod handler, List<Attachment> attachments) {

    /** A policy on a handler, and what a call to that handler costs. */
    public record Attachment(WebPolicy policy, Cost cost) {}

    boolean accepts(String method) {
        return methods.isEmpty() || methods.contains(method) || (method.equals("HEAD") && methods.contains("GET"));
    }

    public boolean isFor(HandlerMethod other) {
        return handler.getMethod().equals(other.getMethod())
                && handler.getBeanType().equals(other.getBeanType());
    }
}
