package dev.ratelimit.spring.internal.config;

import java.util.List;

/** What the registry needs of the web stack, if the application has one. */
public interface WebSide {

    /** The handler methods that are known so far. */
    List<AnnotatedMethod> handlers();

    /** Tells whether a servlet that has not started yet may bring more handlers. */
    boolean expectsMoreHandlers();

    /** Checks a catalog, and returns the step that takes it into effect. */
    Runnable prepare(Catalog catalog);
}
