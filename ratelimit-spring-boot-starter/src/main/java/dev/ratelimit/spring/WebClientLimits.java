package dev.ratelimit.spring;

import dev.ratelimit.Caller;
import java.util.function.Function;
import org.springframework.web.reactive.function.client.ClientRequest;
import org.springframework.web.reactive.function.client.ExchangeFilterFunction;

/** {@link RestClientLimits} for a {@code WebClient}. Inject it. Its filters wait without blocking. */
public interface WebClientLimits {

    /**
     * A filter that counts all calls together.
     *
     * @throws IllegalArgumentException if there is no such policy
     */
    default ExchangeFilterFunction of(String policy) {
        return of(policy, request -> Caller.EVERYONE);
    }

    /**
     * A filter that counts calls apart, such as for each of your accounts with the server.
     *
     * @throws IllegalArgumentException if there is no such policy
     */
    ExchangeFilterFunction of(String policy, Function<ClientRequest, Caller> callers);
}
