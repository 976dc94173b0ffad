package dev.ratelimit.spring.internal.actuate;

import static java.util.Objects.requireNonNull;

import jakarta.servlet.http.Cookie;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.security.Principal;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.annotation.DeleteOperation;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.boot.actuate.endpoint.web.annotation.EndpointWebExtension;
import org.springframework.http.ResponseCookie;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;
import org.springframework.web.util.WebUtils;

/** The endpoint's paths on Spring MVC. */
@EndpointWebExtension(endpoint = RateLimitEndpoint.class)
public final class ServletEndpoint {

    private final EndpointRouter router;

    public ServletEndpoint(EndpointRouter router) {
        this.router = router;
    }

    @ReadOperation(produces = {EndpointRouter.V3, EndpointRouter.V2, "application/json", "text/html"})
    public WebEndpointResponse<Object> read(
            @Selector(match = Selector.Match.ALL_REMAINING) String[] path, Arguments arguments) {
        return answer("GET", path, arguments);
    }

    @WriteOperation
    public WebEndpointResponse<Object> write(
            @Selector(match = Selector.Match.ALL_REMAINING) String[] path, Arguments arguments) {
        return answer("POST", path, arguments);
    }

    @DeleteOperation
    public WebEndpointResponse<Object> delete(
            @Selector(match = Selector.Match.ALL_REMAINING) String[] path, Arguments arguments) {
        return answer("DELETE", path, arguments);
    }

    private WebEndpointResponse<Object> answer(String method, String[] path, Arguments arguments) {
        ServletRequestAttributes current = (ServletRequestAttributes) RequestContextHolder.currentRequestAttributes();
        return router.answer(
                method,
                List.of(path),
                arguments,
                new ServletExchange(current.getRequest(), requireNonNull(current.getResponse())));
    }

    private record ServletExchange(HttpServletRequest request, HttpServletResponse response) implements Exchange {

        @Override
        public @Nullable String header(String name) {
            return request.getHeader(name);
        }

        @Override
        public @Nullable String cookie(String name) {
            Cookie cookie = WebUtils.getCookie(request, name);
            return cookie == null ? null : cookie.getValue();
        }

        @Override
        public @Nullable Principal principal() {
            return request.getUserPrincipal();
        }

        @Override
        public @Nullable Object csrfToken() {
            return request.getAttribute("org.springframework.security.web.csrf.CsrfToken");
        }

        @Override
        public void setHeader(String name, String value) {
            response.setHeader(name, value);
        }

        @Override
        public void addCookie(ResponseCookie cookie) {
            response.addHeader("Set-Cookie", cookie.toString());
        }
    }
}
