package dev.ratelimit.spring.internal.actuate;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.spring.RateLimitConfigurationException;
import dev.ratelimit.store.StoreException;
import java.security.Principal;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.EndpointAccessResolver;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.util.MimeTypeUtils;
import org.springframework.util.StringUtils;

/**
 * Finds the operation for a path below the endpoint, and turns its result into a response. A caller's path has at least
 * two segments and every other has one, so a policy may have any name. Actuator has already enforced the access. It blocks.
 */
public final class EndpointRouter {

    static final String V3 = "application/vnd.spring-boot.actuator.v3+json";
    static final String V2 = "application/vnd.spring-boot.actuator.v2+json";

    private final ConsolePage console = new ConsolePage();
    private final CallerOperations callers;
    private final FleetOperations fleet;
    private final boolean readOnly;
    private final @Nullable String application;

    public EndpointRouter(
            CallerOperations callers,
            FleetOperations fleet,
            EndpointAccessResolver access,
            @Nullable String application) {
        this.callers = callers;
        this.fleet = fleet;
        this.readOnly = access.accessFor(RateLimitEndpoint.ID, Access.NONE) != Access.UNRESTRICTED;
        this.application = application;
    }

    WebEndpointResponse<Object> answer(String method, List<String> path, Arguments arguments, Exchange exchange) {
        exchange.setHeader("Cache-Control", "no-store");
        exchange.setHeader("X-Content-Type-Options", "nosniff");
        try {
            if (!method.equals("GET")) {
                CrossSiteGuard.check(exchange);
            } else if (path.equals(List.of("console"))) {
                return console.serve(exchange);
            }
            Object body = path.size() > 1
                    ? onCaller(method, path, arguments, exchange)
                    : onAll(method + " " + String.join("", path), arguments, exchange);
            return body == null
                    ? new WebEndpointResponse<>(WebEndpointResponse.STATUS_NO_CONTENT)
                    : json(WebEndpointResponse.STATUS_OK, body, exchange);
        } catch (EndpointException e) {
            return error(e.status, e, exchange);
        } catch (IllegalArgumentException | RateLimitConfigurationException e) {
            return error(WebEndpointResponse.STATUS_BAD_REQUEST, e, exchange);
        } catch (StoreException e) {
            return error(WebEndpointResponse.STATUS_SERVICE_UNAVAILABLE, e, exchange);
        }
    }

    private @Nullable Object onCaller(String method, List<String> path, Arguments arguments, Exchange exchange) {
        return switch (method) {
            case "GET" -> callers.lookUp(path, arguments);
            case "POST" -> callers.change(path, arguments, operator(exchange));
            default -> callers.delete(path, arguments, operator(exchange));
        };
    }

    private Object onAll(String operation, Arguments arguments, Exchange exchange) {
        return switch (operation) {
            case "GET overrides" -> callers.list(arguments);
            case "DELETE overrides" -> callers.remove(arguments, operator(exchange));
            case "GET activity" -> fleet.activity(arguments);
            case "GET published" -> fleet.status(arguments);
            case "POST published" -> fleet.publish(arguments, operator(exchange));
            case "DELETE published" -> fleet.returnToDeployed(arguments, operator(exchange));
            case "GET session" ->
                Descriptions.fields(
                        "application",
                        application,
                        "operator",
                        principalName(exchange),
                        "readOnly",
                        readOnly,
                        "headers",
                        CrossSiteGuard.proofs(exchange));
            default ->
                throw EndpointException.notFound(
                        "There is no such operation. The path is <policy>/<kind>/<id>, overrides, activity, published or console");
        };
    }

    private static String operator(Exchange exchange) {
        return requireNonNullElse(principalName(exchange), "anonymous");
    }

    private static @Nullable String principalName(Exchange exchange) {
        Principal principal = exchange.principal();
        return principal != null && StringUtils.hasText(principal.getName()) ? principal.getName() : null;
    }

    private static WebEndpointResponse<Object> error(int status, RuntimeException cause, Exchange exchange) {
        return json(status, Descriptions.fields("error", cause.getMessage()), exchange);
    }

    /** Spring would choose HTML for a browser's address bar, since the console has the same mapping. */
    private static WebEndpointResponse<Object> json(int status, Object body, Exchange exchange) {
        return requireNonNullElse(exchange.header("Accept"), "").contains("text/")
                ? new WebEndpointResponse<>(body, status, MimeTypeUtils.APPLICATION_JSON)
                : new WebEndpointResponse<>(body, status);
    }
}
