package dev.ratelimit.spring.internal.openapi;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.spring.Costs;
import dev.ratelimit.spring.internal.http.CurrentRules;
import dev.ratelimit.spring.internal.http.HttpRules;
import dev.ratelimit.spring.internal.http.Match;
import dev.ratelimit.spring.internal.http.Route;
import dev.ratelimit.spring.internal.policy.BodyFormat;
import dev.ratelimit.spring.internal.policy.HeaderStyle;
import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.ResponseForm;
import dev.ratelimit.spring.internal.policy.Template;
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
import java.util.stream.IntStream;
import org.springdoc.core.customizers.GlobalOpenApiCustomizer;
import org.springdoc.core.customizers.GlobalOperationCustomizer;
import org.springdoc.core.utils.SpringDocUtils;
import org.springframework.web.method.HandlerMethod;

/** Adds the limits, their headers and their refusal to each limited operation. Shadow limits are not promises, and stay out. */
public final class OpenApiLimits implements GlobalOperationCustomizer, GlobalOpenApiCustomizer {

    /** Springdoc tells an operation's handler and its path in separate steps. This carries one to the other. */
    private static final String HANDLER = "x-ratelimit-handler";

    private static final String HEADING = "**Rate limits**";

    private final CurrentRules rules;

    public OpenApiLimits(CurrentRules rules) {
        this.rules = rules;
        SpringDocUtils.getConfig().addRequestWrapperToIgnore(Costs.class);
    }

    @Override
    public Operation customize(Operation operation, HandlerMethod handler) {
        List<Route> routes = rules.get().routes();
        IntStream.range(0, routes.size())
                .filter(i -> routes.get(i).isFor(handler))
                .findFirst()
                .ifPresent(i -> operation.addExtension(HANDLER, i));
        return operation;
    }

    @Override
    public void customise(OpenAPI api) {
        HttpRules current = rules.get();
        List<Route> routes = current.routes();
        if (api.getPaths() != null) {
            api.getPaths()
                    .forEach((path, item) -> item.readOperationsMap().forEach((method, operation) -> {
                        Object index = operation.getExtensions() == null
                                ? null
                                : operation.getExtensions().remove(HANDLER);
                        Route route = index instanceof Integer i && i < routes.size() ? routes.get(i) : null;
                        describe(current, operation, method.name(), current.describe(path, method.name(), route));
                    }));
        }
    }

    private static void describe(HttpRules rules, Operation operation, String method, List<Match> matches) {
        List<LimitRule> reported = new ArrayList<>();
        List<LimitRule> enforced = new ArrayList<>();
        StringBuilder text = new StringBuilder();
        for (Match match : matches) {
            for (LimitRule limit : match.enforcedLimits(method)) {
                reported.add(limit);
                if (match.charge() == Match.Charge.COST) {
                    enforced.add(limit);
                    text.append("\n- ").append(LimitSentences.of(limit, match.use(), method));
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
            enforced.forEach(limit -> describeRefusal(
                    responses.computeIfAbsent(
                            Integer.toString(limit.response().status()),
                            status -> new ApiResponse().description("Too Many Requests")),
                    limit.response(),
                    rules.bodyOf(limit.response())));
        }
        responses.forEach((status, response) -> reported.stream()
                .filter(limit -> !status.equals("401"))
                .forEach(limit -> {
                    boolean isReported = limit.isReported(
                            status.equals(Integer.toString(limit.response().status())));
                    if (isReported) {
                        addHeaders(response, limit);
                    }
                    limit.response().extraHeaders().stream()
                            .filter(header -> header.own() || isReported)
                            .forEach(header -> addHeader(
                                    response, header.name(), header.value().toString(), new StringSchema()));
                }));
    }

    private static void describeRefusal(ApiResponse refusal, ResponseForm form, BodyFormat format) {
        if (form.retryAfter()) {
            addHeader(refusal, "Retry-After", "Seconds after which the same request passes", new IntegerSchema());
        }
        form.refusalHeaders().forEach((name, value) -> addHeader(refusal, name, value.toString(), new StringSchema()));
        Template template = form.template();
        if (format != BodyFormat.CUSTOM && format != BodyFormat.EXCEPTION && refusal.get$ref() == null) {
            refusal.setContent(requireNonNullElse(refusal.getContent(), new Content()));
            refusal.getContent()
                    .putIfAbsent(
                            template == null ? format.contentType() : template.contentType(),
                            template == null
                                    ? new MediaType().schema(schema(format))
                                    : new MediaType().example(template.toString()));
        }
    }

    private static void addHeaders(ApiResponse response, LimitRule limit) {
        HeaderStyle style = limit.response().headers();
        List<String> names = style.names();
        if (style == HeaderStyle.IETF) {
            addHeader(response, names.get(0), "The budgets that apply", new StringSchema());
            addHeader(
                    response,
                    names.get(1),
                    "What each budget has left, and seconds until it resets; the tightest first",
                    new StringSchema());
        } else if (style != HeaderStyle.NONE) {
            addHeader(response, names.get(0), "The size of the budget", new IntegerSchema().format("int64"));
            addHeader(response, names.get(1), "What is left right now", new IntegerSchema().format("int64"));
            String reset = style == HeaderStyle.RATELIMIT
                    ? "Seconds until the budget resets"
                    : "Unix seconds at which the budget resets";
            addHeader(response, names.get(2), reset, new IntegerSchema().format("int64"));
            if (limit.response().resource() != null) {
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

    private static Schema<?> schema(BodyFormat body) {
        return switch (body) {
            case PROBLEM, CUSTOM, EXCEPTION ->
                texts("type", "title", "detail", "code").addProperty("status", new IntegerSchema());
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
