package dev.ratelimit.spring.internal.config;

import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * Something that limits count besides requests, such as tokens.
 *
 * @param cost What a request reserves: a number, a number for each method, param:NAME, query:NAME, header:NAME or
 *     bean:NAME. Of several with "or" between them, the highest counts.
 * @param defaultCost What a request reserves if its cost is absent. By default 1.
 * @param finalCost Where the true cost is read when the request ends: response-header:NAME or response-body:FIELD. A handler can also report it.
 */
public record UnitProperties(
        @DefaultValue Map<String, String> cost,
        @Nullable Long defaultCost,
        @Nullable String finalCost) {

    static final UnitProperties NONE = new UnitProperties(Map.of(), null, null);
}
