package benchmarks;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.spring.RestClientLimits;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.http.client.ClientHttpRequestExecution;
import org.springframework.http.client.ClientHttpRequestInterceptor;
import org.springframework.http.client.ClientHttpResponse;
import org.springframework.mock.http.client.MockClientHttpRequest;
import org.springframework.mock.http.client.MockClientHttpResponse;

/** The interceptor of a {@code RestClient}, before a server that answers at once. */
final class RestClientDoor extends Door {

    RestClientDoor(Map<String, Object> properties, Class<?>... beans) {
        super(new GenericApplicationContext());
        start(properties, beans);
    }

    @Override
    Turn requests(int atOnce, byte[] json) {
        ClientHttpRequestInterceptor limits = context.getBean(RestClientLimits.class)
                .of("api", request -> caller(requireNonNull(request.getHeaders().getFirst(Server.ACCOUNT))));
        ClientHttpRequestExecution server = (request, body) -> {
            MockClientHttpResponse response = new MockClientHttpResponse();
            response.getHeaders().set(TOKENS, "40");
            return response;
        };
        return new Threads(atOnce).on(IDS.length, (thread, caller) -> {
            MockClientHttpRequest request = new MockClientHttpRequest();
            request.getHeaders().set(Server.ACCOUNT, IDS[caller]);
            try (ClientHttpResponse response = limits.intercept(request, json, server)) {
                return response.getStatusCode().is2xxSuccessful();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
    }
}
