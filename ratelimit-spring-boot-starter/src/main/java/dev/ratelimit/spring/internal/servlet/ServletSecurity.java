package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.spring.internal.http.SecuritySetup;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import java.security.Principal;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the filters ask about authentication. These defaults are the Servlet API's answers. */
public interface ServletSecurity extends SecuritySetup {

    /** For an application without Spring Security. */
    ServletSecurity NONE = new ServletSecurity() {};

    default @Nullable Principal principal(HttpServletRequest request) {
        return request.getUserPrincipal();
    }

    default boolean hasAuthority(HttpServletRequest request, String authority) {
        return request.isUserInRole(authority);
    }

    default @Nullable Object claim(HttpServletRequest request, String name) {
        return null;
    }

    /** The CORS filters that the request would pass on its way through authentication. */
    default List<Filter> corsFilters(HttpServletRequest request) {
        return List.of();
    }

    /** Tells whether a filter answers this request, so that it reaches no handler. */
    default boolean answersItself(HttpServletRequest request) {
        return false;
    }
}
