package dev.ratelimit.spring.internal.client;

import dev.ratelimit.Caller;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.spring.RestClientLimits;
import dev.ratelimit.spring.internal.config.PolicyRegistry;
import dev.ratelimit.spring.internal.method.LimitedCall;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.function.Function;
import org.springframework.http.HttpRequest;
import org.springframework.http.client.ClientHttpRequestInterceptor;
import org.springframework.http.client.ClientHttpResponse;

/** Makes interceptors that wait on the calling thread. */
public record RestClientInterceptors(RateLimiter limiter, PolicyRegistry registry) implements RestClientLimits {

    @Override
    public ClientHttpRequestInterceptor of(String name, Function<HttpRequest, Caller> callers) {
        ClientPolicy policy = new ClientPolicy(limiter, registry, name);
        return (request, body, execution) -> {
            OutgoingCall outgoing = policy.call(new OutgoingRequest(
                    request.getMethod().name(), request.getURI(), request.getHeaders(), callers.apply(request)));
            admit(outgoing.call);
            try {
                ClientHttpResponse response = execution.execute(request, body);
                int status = response.getStatusCode().value();
                outgoing.answered(status, response.getHeaders()).join();
                return outgoing.call.charges().needsSettlement()
                        ? new SettlingResponse(response, status, outgoing)
                        : response;
            } catch (IOException | RuntimeException | Error e) {
                outgoing.call.settle(LimitedCall.THREW).join();
                throw e;
            }
        };
    }

    private static void admit(LimitedCall call) throws InterruptedIOException {
        try {
            call.admit();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("Interrupted while the call waited for its turn");
        }
    }
}
