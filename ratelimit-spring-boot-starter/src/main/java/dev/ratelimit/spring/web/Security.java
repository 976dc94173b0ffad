package dev.ratelimit.spring.web;

import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import java.security.Principal;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the filters ask about authentication. These defaults are the Servlet API's answers. */
public interface Security {

    /** For an application without Spring Security. */
    Security SERVLET = new Security() {};

    default @Nullable Principal principal(HttpServletRequest request) {
        return request.getUserPrincipal();
    }

    default boolean hasAuthority(HttpServletRequest request, String authority) {
        return request.isUserInRole(authority);
    }

    /** Tells whether sign-ins are reported at all. */
    default boolean reportsSignIns() {
        return false;
    }

    /** Tells whether there are tokens with claims at all. */
    default boolean hasClaims() {
        return false;
    }

    default @Nullable Object claim(HttpServletRequest request, String name) {
        return null;
    }

    /** Tells whether there are filters that may answer a request before the last filter sees it. */
    default boolean guardsRequests() {
        return false;
    }

    /** The CORS filters that the request would pass on its way through authentication. */
    default List<Filter> corsFilters(HttpServletRequest request) {
        return List.of();
    }

    /** Tells whether a POST to this path is answered as a login, with no handler. */
    default boolean isLoginUrl(String path) {
        return false;
    }
}
