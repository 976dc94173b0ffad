package benchmarks;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.spring.ReactiveCallerResolver;
import java.net.URI;
import java.util.Map;
import java.util.stream.IntStream;
import org.springframework.boot.web.context.reactive.GenericReactiveWebApplicationContext;
import org.springframework.core.io.buffer.DefaultDataBufferFactory;
import org.springframework.http.HttpMethod;
import org.springframework.http.MediaType;
import org.springframework.http.server.reactive.HttpHandler;
import org.springframework.mock.http.server.reactive.MockServerHttpRequest;
import org.springframework.mock.http.server.reactive.MockServerHttpResponse;
import org.springframework.util.ReflectionUtils;
import org.springframework.web.reactive.result.method.RequestMappingInfo;
import org.springframework.web.reactive.result.method.annotation.RequestMappingHandlerMapping;
import org.springframework.web.server.WebHandler;
import org.springframework.web.server.adapter.WebHttpHandlerBuilder;
import reactor.core.publisher.Mono;

/** All that WebFlux does around a handler, with the limiter's filters. */
final class WebFluxDoor extends Door {

    private static final URI[] PATHS = IntStream.range(0, IDS.length)
            .mapToObj(caller -> URI.create("/api/orders/" + caller))
            .toArray(URI[]::new);

    private static final WebHandler HANDLER = exchange -> {
        exchange.getResponse().getHeaders().set(TOKENS, "40");
        return Mono.empty();
    };

    private final HttpHandler server;

    WebFluxDoor(Map<String, Object> properties, Class<?>... beans) {
        super(new GenericReactiveWebApplicationContext());
        context.registerBean(
                ReactiveCallerResolver.class,
                () -> exchange -> Mono.just(
                        caller(requireNonNull(exchange.getRequest().getHeaders().getFirst(Server.ACCOUNT)))));
        context.registerBean(RequestMappingHandlerMapping.class, WebFluxDoor::mapping);
        context.registerBean(WebHttpHandlerBuilder.WEB_HANDLER_BEAN_NAME, WebHandler.class, () -> HANDLER);
        start(properties, beans);
        server = WebHttpHandlerBuilder.applicationContext(context).build();
    }

    /** The same with no limiter. */
    static Turn none(int atOnce) {
        return requests(WebHttpHandlerBuilder.webHandler(HANDLER).build(), atOnce, new byte[0], TOKENS);
    }

    @Override
    Turn requests(int atOnce, byte[] json) {
        return requests(server, atOnce, json, PROOF);
    }

    private static Turn requests(HttpHandler server, int atOnce, byte[] json, String proof) {
        return new InFlight(atOnce, IDS.length, caller -> {
            MockServerHttpRequest.BodyBuilder request = MockServerHttpRequest.method(
                            json.length == 0 ? HttpMethod.GET : HttpMethod.POST, PATHS[caller])
                    .header(Server.ACCOUNT, IDS[caller]);
            MockServerHttpResponse response = new MockServerHttpResponse();
            return server.handle(
                            json.length == 0
                                    ? request.build()
                                    : request.contentType(MediaType.APPLICATION_JSON)
                                            .contentLength(json.length)
                                            .body(Mono.just(DefaultDataBufferFactory.sharedInstance.wrap(json))),
                            response)
                    .toFuture()
                    .thenApply(done -> response.getStatusCode() == null
                            && response.getHeaders().containsHeader(proof));
        });
    }

    private static RequestMappingHandlerMapping mapping() {
        RequestMappingHandlerMapping mapping = new RequestMappingHandlerMapping();
        mapping.registerMapping(
                RequestMappingInfo.paths("/api/orders/{id}").build(),
                new ServletDoor.Handlers(),
                requireNonNull(ReflectionUtils.findMethod(ServletDoor.Handlers.class, "plain")));
        return mapping;
    }
}
