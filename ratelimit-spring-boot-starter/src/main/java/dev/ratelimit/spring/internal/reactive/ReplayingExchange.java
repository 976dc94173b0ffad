package dev.ratelimit.spring.internal.reactive;

import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.codec.ServerCodecConfigurer;
import org.springframework.http.codec.multipart.Part;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.util.MultiValueMap;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.ServerWebExchangeDecorator;
import org.springframework.web.server.adapter.DefaultServerWebExchange;
import org.springframework.web.server.i18n.AcceptHeaderLocaleContextResolver;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** An exchange with another body. Its forms are parsed from that, by the application's codecs and within their limits. */
final class ReplayingExchange extends ServerWebExchangeDecorator {

    private final ServerHttpRequest request;
    private final BooleanSupplier parsedEarlier;
    private final ServerCodecConfigurer codecs;
    private @Nullable ServerWebExchange parser;

    /**
     * Replaces the body.
     *
     * @param parsedEarlier tells, once the body has been read, whether only the original exchange has its fields
     */
    ReplayingExchange(
            ServerWebExchange exchange,
            Flux<DataBuffer> body,
            BooleanSupplier parsedEarlier,
            ServerCodecConfigurer codecs) {
        super(exchange);
        this.request = withBody(exchange.getRequest(), body);
        this.parsedEarlier = parsedEarlier;
        this.codecs = codecs;
    }

    static ServerHttpRequest withBody(ServerHttpRequest request, Flux<DataBuffer> body) {
        return new ServerHttpRequestDecorator(request) {
            @Override
            public Flux<DataBuffer> getBody() {
                return body;
            }
        };
    }

    @Override
    public ServerHttpRequest getRequest() {
        return request;
    }

    @Override
    public Mono<MultiValueMap<String, String>> getFormData() {
        return parsed(ServerWebExchange::getFormData);
    }

    @Override
    public Mono<MultiValueMap<String, Part>> getMultipartData() {
        return parsed(ServerWebExchange::getMultipartData);
    }

    /** Deletes the files of the parts that were parsed here. WebFlux does that only for its own exchange. */
    @Override
    public Mono<Void> cleanupMultipart() {
        return Mono.defer(() -> parser == null ? Mono.empty() : parser.cleanupMultipart());
    }

    private <T> Mono<T> parsed(Function<ServerWebExchange, Mono<T>> fields) {
        Mono<T> own = fields.apply(parser());
        return own.onErrorComplete()
                .then(Mono.defer(() -> parsedEarlier.getAsBoolean()
                        // If the body was simply empty, the server may reject a second reader.
                        ? fields.apply(getDelegate()).onErrorResume(IllegalStateException.class, rejected -> own)
                        : own));
    }

    private synchronized ServerWebExchange parser() {
        if (parser == null) {
            parser = new DefaultServerWebExchange(
                    request, getResponse(), same -> getSession(), codecs, new AcceptHeaderLocaleContextResolver());
        }
        return parser;
    }
}
