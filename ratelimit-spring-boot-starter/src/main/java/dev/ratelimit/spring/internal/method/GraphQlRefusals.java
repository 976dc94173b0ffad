package dev.ratelimit.spring.internal.method;

import dev.ratelimit.Outcome;
import dev.ratelimit.spring.RateLimitExceededException;
import dev.ratelimit.spring.Refusal;
import dev.ratelimit.spring.internal.config.PolicyRegistry;
import dev.ratelimit.spring.internal.policy.Figures;
import dev.ratelimit.spring.internal.policy.InvalidRequestException;
import graphql.ErrorClassification;
import graphql.GraphQLError;
import graphql.GraphqlErrorBuilder;
import graphql.schema.DataFetchingEnvironment;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.graphql.execution.DataFetcherExceptionResolver;
import org.springframework.graphql.execution.ErrorType;
import org.springframework.graphql.execution.SubscriptionExceptionResolver;
import reactor.core.publisher.Mono;

/** Makes a refusal a GraphQL error that gives the wait, where Spring would report {@code INTERNAL_ERROR}. */
public final class GraphQlRefusals implements DataFetcherExceptionResolver, SubscriptionExceptionResolver {

    private enum Classification implements ErrorClassification {
        RATE_LIMITED,
        UNAVAILABLE
    }

    private final PolicyRegistry registry;

    public GraphQlRefusals(PolicyRegistry registry) {
        this.registry = registry;
    }

    @Override
    public Mono<List<GraphQLError>> resolveException(Throwable failure, DataFetchingEnvironment field) {
        return errors(failure, GraphqlErrorBuilder.newError(field));
    }

    @Override
    public Mono<List<GraphQLError>> resolveException(Throwable failure) {
        return errors(failure, GraphqlErrorBuilder.newError());
    }

    private Mono<List<GraphQLError>> errors(Throwable failure, GraphqlErrorBuilder<?> error) {
        Throwable cause = NestedExceptionUtils.getMostSpecificCause(failure);
        if (cause instanceof RateLimitExceededException exceeded) {
            Refusal refusal = exceeded.refusal();
            boolean unavailable = refusal.decision().outcome() == Outcome.UNAVAILABLE;
            error.errorType(unavailable ? Classification.UNAVAILABLE : Classification.RATE_LIMITED)
                    .message("%s", refusal.message())
                    .extensions(extensions(refusal));
        } else if (cause instanceof InvalidRequestException) {
            error.errorType(ErrorType.BAD_REQUEST).message("%s", cause.getMessage());
        } else {
            return Mono.empty();
        }
        return Mono.just(List.of(error.build()));
    }

    private Map<String, Object> extensions(Refusal refusal) {
        Map<String, Object> extensions = new LinkedHashMap<>();
        if (registry.catalog().responseFor(refusal.refusedBy()).retryAfter()) {
            refusal.decision().retryAfter().ifPresent(wait -> extensions.put("retryAfter", Figures.seconds(wait)));
        }
        if (refusal.code() != null) {
            extensions.put("code", refusal.code());
        }
        return extensions;
    }
}
