package benchmarks;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.spring.WebClientLimits;
import java.net.URI;
import java.util.Map;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatus;
import org.springframework.web.reactive.function.client.ClientRequest;
import org.springframework.web.reactive.function.client.ClientResponse;
import org.springframework.web.reactive.function.client.ExchangeFunction;
import org.springframework.web.reactive.function.client.ExchangeStrategies;
import reactor.core.publisher.Mono;

/** The filter of a {@code WebClient}, before a server that answers at once. */
final class WebClientDoor extends Door {

    private static final URI SERVER = URI.create("/orders");
    private static final ExchangeStrategies CODECS = ExchangeStrategies.withDefaults();

    WebClientDoor(Map<String, Object> properties, Class<?>... beans) {
        super(new GenericApplicationContext());
        start(properties, beans);
    }

    @Override
    Turn requests(int atOnce, byte[] json) {
        ExchangeFunction client = context.getBean(WebClientLimits.class)
                .of("api", request -> caller(requireNonNull(request.headers().getFirst(Server.ACCOUNT))))
                .apply(request -> Mono.just(ClientResponse.create(HttpStatus.OK, CODECS)
                        .header(TOKENS, "40")
                        .build()));
        return new InFlight(
                atOnce,
                IDS.length,
                caller -> client.exchange(ClientRequest.create(HttpMethod.GET, SERVER)
                                .header(Server.ACCOUNT, IDS[caller])
                                .build())
                        .flatMap(response -> response.releaseBody().thenReturn(true))
                        .toFuture());
    }
}
