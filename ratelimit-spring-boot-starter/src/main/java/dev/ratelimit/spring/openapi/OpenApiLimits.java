package dev.ratelimit.spring.openapi;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Limit;
import dev.ratelimit.spring.web.Body;
import dev.ratelimit.spring.web.Cost;
import dev.ratelimit.spring.web.HeaderStyle;
import dev.ratelimit.spring.web.Match;
import dev.ratelimit.spring.web.Route;
import dev.ratelimit.spring.web.Rulebook;
import dev.ratelimit.spring.web.WebLimit;
import io.swagger.v3.oas.models.OpenAPI;
import io.swagger.v3.oas.models.Operation;
import io.swagger.v3.oas.models.headers.Header;
import io.swagger.v3.oas.models.media.Content;
import io.swagger.v3.oas.models.media.IntegerSchema;
import io.swagger.v3.oas.models.media.MediaType;
import io.swagger.v3.oas.models.media.ObjectSchema;
import io.swagger.v3.oas.models.media.Schema;
import io.swagger.v3.oas.models.media.StringSchema;
import io.swagger.v3.oas.models.responses.ApiResponse;
import io.swagger.v3.oas.models.responses.ApiResponses;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.springdoc.core.customizers.GlobalOpenApiCustomizer;
import org.springdoc.core.customizers.GlobalOperationCustomizer;
import org.springframework.web.method.HandlerMethod;

/** Adds the limits, their headers and their 429 to each limited operation. Shadow limits are not promises, and stay out. */
public final class OpenApiLimits implements GlobalOperationCustomizer, GlobalOpenApiCustomizer {

    /** Springdoc tells an operation's handler and its path in separate steps. This carries one to the other. */
    private static final String HANDLER = "x-ratelimit-handler";

    private static final String HEADING = "**Rate limits**";

    private final Supplier<Rulebook> rulebook;

    public OpenApiLimits(Supplier<Rulebook> rulebook) {
        this.rulebook = rulebook;
    }

    @Override
    public Operation customize(Operation operation, HandlerMethod handler) {
        List<Route> routes = rulebook.get().routes();
        IntStream.range(0, routes.size())
                .filter(i -> routes.get(i).isFor(handler))
                .findFirst()
                .ifPresent(i -> operation.addExtension(HANDLER, i));
        return operation;
    }

    @Override
    public void customise(OpenAPI api) {
        Rulebook current = rulebook.get();
        if (api.getPaths() != null) {
            api.getPaths()
                    .forEach((path, item) -> item.readOperationsMap().forEach((method, operation) -> {
                        Object index = operation.getExtensions() == null
                                ? null
                                : operation.getExtensions().remove(HANDLER);
                        Route route = index instanceof Integer i
                                        && i < current.routes().size()
                                ? current.routes().get(i)
                                : null;
                        describe(operation, method.name(), current.describe(path, method.name(), route));
                    }));
        }
    }

    private static void describe(Operation operation, String method, List<Match> matches) {
        List<WebLimit> reported = new ArrayList<>();
        List<WebLimit> enforced = new ArrayList<>();
        StringBuilder text = new StringBuilder();
        for (Match match : matches) {
            for (WebLimit limit : match.policy().allLimits()) {
                if (match.charge() != Match.Charge.EXCLUDED
                        && !limit.limit().shadow()
                        && limit.methods().contains(method)) {
                    reported.add(limit);
                    if (match.charge() == Match.Charge.COST) {
                        enforced.add(limit);
                        text.append("\n- ").append(sentence(limit, match));
                    }
                }
            }
        }
        if (reported.isEmpty()) {
            return;
        }
        ApiResponses responses = requireNonNullElse(operation.getResponses(), new ApiResponses());
        operation.setResponses(responses);
        String description = requireNonNullElse(operation.getDescription(), "");
        if (!enforced.isEmpty() && !description.contains(HEADING)) {
            operation.setDescription((description + "\n\n" + HEADING + "\n" + text).strip());
            describeRefusal(
                    responses.computeIfAbsent("429", status -> new ApiResponse().description("Too Many Requests")),
                    enforced);
        }
        responses.forEach((status, response) -> reported.stream()
                .filter(limit -> limit.report() == WebLimit.Report.ALWAYS
                        || (limit.report() == WebLimit.Report.ON_REFUSAL && status.equals("429")))
                .filter(limit -> !status.equals("401"))
                .forEach(limit -> addHeaders(response, limit)));
    }

    private static String sentence(WebLimit web, Match match) {
        Limit limit = web.limit();
        boolean failures = web.equals(match.policy().failedAuthentications());
        String counted = switch (web.key().source()) {
            case CALLER -> "for each caller";
            case IP -> "for each client address";
            case GLOBAL -> "for all callers together";
            case BEAN -> "for each key";
            case HEADER, PATH, PARAM, CLAIM -> "for each `" + web.key().name() + "`";
        };
        String algorithm = limit.algorithm().name().toLowerCase(Locale.ROOT).replace('_', ' ');
        String plans = limit.plans().entrySet().stream()
                .map(plan -> " On the plan " + plan.getKey() + ": " + plan.getValue() + ".")
                .collect(joining());
        Cost cost = match.cost();
        String costs = failures
                ? ""
                : cost.resolver() != null
                        ? " The cost depends on the request."
                        : cost.fixed() > 1 ? " A call counts as " + cost.fixed() + "." : "";
        return "%s%s, %s (%s%s).%s%s"
                .formatted(
                        failures ? "Failed authentications: " : "",
                        limit.allowance(),
                        counted,
                        algorithm,
                        limit.algorithm() == Algorithm.QUOTA
                                ? ", " + limit.zone().getId().replaceFirst("^Z$", "UTC")
                                : "",
                        plans,
                        costs);
    }

    private static void describeRefusal(ApiResponse refusal, List<WebLimit> limits) {
        for (WebLimit limit : limits) {
            if (limit.reply().retryAfter()) {
                addHeader(refusal, "Retry-After", "Seconds after which the same request passes", new IntegerSchema());
            }
            if (limit.reply().writer() instanceof Body body && refusal.get$ref() == null) {
                refusal.setContent(requireNonNullElse(refusal.getContent(), new Content()));
                refusal.getContent().putIfAbsent(body.contentType(), new MediaType().schema(schema(body)));
            }
        }
    }

    private static void addHeaders(ApiResponse response, WebLimit limit) {
        HeaderStyle style = limit.reply().headers();
        List<String> names = style.names();
        if (style == HeaderStyle.IETF) {
            addHeader(response, names.get(0), "The budgets that apply", new StringSchema());
            addHeader(
                    response,
                    names.get(1),
                    "What the tightest budget has left, and seconds until it resets",
                    new StringSchema());
        } else if (style != HeaderStyle.NONE) {
            addHeader(response, names.get(0), "The size of the budget", new IntegerSchema().format("int64"));
            addHeader(response, names.get(1), "Requests possible right now", new IntegerSchema().format("int64"));
            String reset = style == HeaderStyle.RATELIMIT
                    ? "Seconds until the budget resets"
                    : "Unix seconds at which the budget resets";
            addHeader(response, names.get(2), reset, new IntegerSchema().format("int64"));
            if (limit.resource() != null) {
                addHeader(response, names.get(3), "The budget that these headers describe", new StringSchema());
            }
        }
    }

    private static void addHeader(ApiResponse response, String name, String description, Schema<?> schema) {
        if (response.get$ref() == null
                && (response.getHeaders() == null || !response.getHeaders().containsKey(name))) {
            response.addHeaderObject(name, new Header().description(description).schema(schema));
        }
    }

    private static Schema<?> schema(Body body) {
        return switch (body) {
            case PROBLEM -> texts("type", "title", "detail", "code").addProperty("status", new IntegerSchema());
            case ENVELOPE -> new ObjectSchema().addProperty("error", texts("type", "code", "message", "doc_url"));
            case OAUTH -> texts("error", "error_description", "error_uri");
        };
    }

    private static Schema<?> texts(String... names) {
        Schema<?> object = new ObjectSchema();
        Arrays.stream(names).forEach(name -> object.addProperty(name, new StringSchema()));
        return object;
    }
}
