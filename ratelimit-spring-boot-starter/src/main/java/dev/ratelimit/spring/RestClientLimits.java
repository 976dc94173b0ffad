package dev.ratelimit.spring;

import dev.ratelimit.Caller;
import java.util.function.Function;
import org.springframework.http.HttpRequest;
import org.springframework.http.client.ClientHttpRequestInterceptor;

/**
 * Holds the outgoing calls of a {@code RestClient} or a {@code RestTemplate} to a policy, across all instances. Inject
 * it. A call waits for its turn for up to the policy's {@code max-wait}, by default 30 seconds, or else fails with a
 * {@link RateLimitExceededException}. When the server answers 429 with {@code Retry-After}, all instances pause for that
 * long, up to 10 minutes.
 */
public interface RestClientLimits {

    /**
     * An interceptor that counts all calls together.
     *
     * @throws IllegalArgumentException if there is no such policy
     */
    default ClientHttpRequestInterceptor of(String policy) {
        return of(policy, request -> Caller.EVERYONE);
    }

    /**
     * An interceptor that counts calls apart, such as for each of your accounts with the server.
     *
     * @throws IllegalArgumentException if there is no such policy
     */
    ClientHttpRequestInterceptor of(String policy, Function<HttpRequest, Caller> callers);
}
