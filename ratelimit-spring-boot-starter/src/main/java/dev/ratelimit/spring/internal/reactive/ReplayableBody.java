package dev.ratelimit.spring.internal.reactive;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.spring.internal.http.BodyFields;
import dev.ratelimit.spring.internal.http.FormFields;
import dev.ratelimit.spring.internal.policy.InvalidRequestException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ResolvableType;
import org.springframework.http.HttpHeaders;
import org.springframework.http.codec.multipart.DefaultPartHttpMessageReader;
import org.springframework.http.codec.multipart.FormFieldPart;
import org.springframework.http.codec.multipart.Part;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A request's body, which can be read for a key or a cost, and then again by the handler or a gateway's backend. */
final class ReplayableBody {

    private final ReactiveLimiter limiter;
    private final LimitedRequest owner;
    private final ServerHttpRequest request;

    private volatile @Nullable BodyReader reader;

    /** Once the request has been passed on, what has not been read belongs to the handler. */
    private volatile boolean passedOn;

    ReplayableBody(ReactiveLimiter limiter, LimitedRequest owner, ServerHttpRequest request) {
        this.limiter = limiter;
        this.owner = owner;
        this.request = request;
    }

    boolean wasRead() {
        return reader != null;
    }

    /** The exchange to pass on, which still has its body if that was read here. */
    ServerWebExchange passOn(ServerWebExchange exchange) {
        passedOn = true;
        BodyReader read = reader;
        if (read == null) {
            return exchange;
        }
        ReplayingExchange replaying =
                new ReplayingExchange(exchange, read.replay(), this::isElsewhere, limiter.codecs());
        owner.atEnd(replaying.cleanupMultipart());
        return replaying;
    }

    /** A field's values. It fails with an {@link InvalidRequestException} if the body has fields, and is too large. */
    Mono<List<String>> values(String name, ServerWebExchange exchange) {
        if (request.getHeaders().getContentLength() == 0) {
            return Mono.just(List.of());
        }
        String type = request.getHeaders().getFirst(HttpHeaders.CONTENT_TYPE);
        Mono<byte[]> body = BodyFields.declaresFields(type) || BodyFields.isMultipart(type)
                ? whole()
                : readUpTo(BodyFields.PEEK_BYTES)
                        .filter(start -> BodyFields.mayHaveFields(type, null, start))
                        .flatMap(start -> whole());
        return body.flatMapMany(bytes -> isElsewhere()
                        ? parsedEarlier(name, exchange)
                        : Flux.fromIterable(new BodyFields(type, null, bytes, BodyFields.MAX_FORM_FIELDS).values(name))
                                .concatWith(BodyFields.isMultipart(type) ? valuesOf(name, parts(bytes)) : Flux.empty()))
                .collectList();
    }

    /** Lets the application's code read the body from its start. If that fails, so does the result, whatever the code says. */
    <T> Mono<T> lend(ServerWebExchange exchange, Function<ServerWebExchange, Mono<T>> borrower) {
        if (request.getHeaders().getContentLength() == 0) {
            return borrower.apply(exchange);
        }
        AtomicReference<@Nullable Throwable> unreadable = new AtomicReference<>();
        ReplayingExchange lent = new ReplayingExchange(
                exchange,
                Mono.defer(this::whole).doOnError(unreadable::set).flatMapMany(BodyReader::slices),
                this::isElsewhere,
                limiter.codecs());
        owner.atEnd(lent.cleanupMultipart());
        return borrower.apply(lent).singleOptional().flatMap(answer -> {
            Throwable failure = unreadable.get();
            return failure == null ? Mono.justOrEmpty(answer) : Mono.error(failure);
        });
    }

    private Mono<byte[]> whole() {
        long most = limiter.maxBodyBytes;
        Mono<byte[]> read = !passedOn && request.getHeaders().getContentLength() > most
                ? Mono.empty()
                : readUpTo(most + 1).filter(bytes -> bytes.length <= most);
        return read.switchIfEmpty(Mono.error(() -> BodyFields.tooLarge(most)));
    }

    private Mono<byte[]> readUpTo(long bytes) {
        BodyReader read = reader;
        if (read == null && !passedOn) {
            read = new BodyReader(Flux.defer(request::getBody));
            reader = read;
            owner.atEnd(Mono.fromRunnable(read::dispose));
        }
        return read == null ? Mono.just(new byte[0]) : read.readUpTo(passedOn ? 0 : bytes);
    }

    /** Tells whether the bytes are another reader's, so that only the fields which the exchange has parsed can be had. */
    private boolean isElsewhere() {
        BodyReader read = reader;
        return read == null ? passedOn : read.foundNothing();
    }

    private static Flux<String> parsedEarlier(String name, ServerWebExchange exchange) {
        return exchange.getFormData()
                .flatMapIterable(Map::entrySet)
                .filter(field -> FormFields.isNamed(field.getKey(), name))
                .flatMapIterable(field ->
                        field.getValue().stream().filter(Objects::nonNull).toList())
                .concatWith(valuesOf(
                        name,
                        exchange.getMultipartData().flatMapIterable(Map::values).flatMapIterable(parts -> parts)))
                .onErrorComplete();
    }

    /** Not by the application's reader, whose limits a streaming handler or a backend need not share. */
    private Flux<Part> parts(byte[] bytes) {
        DefaultPartHttpMessageReader parser = new DefaultPartHttpMessageReader();
        parser.setMaxInMemorySize(-1);
        parser.setMaxParts(-1);
        parser.setMaxHeadersSize(bytes.length);
        return parser.read(
                        ResolvableType.forClass(Part.class),
                        ReplayingExchange.withBody(request, BodyReader.slices(bytes)),
                        Map.of())
                .onErrorComplete()
                .index((number, part) -> {
                    if (number >= BodyFields.MAX_FORM_FIELDS) {
                        throw BodyFields.tooManyFields(BodyFields.MAX_FORM_FIELDS);
                    }
                    return part;
                });
    }

    /** {@code @RequestPart} makes a text of any part, so one that is called a file counts too. */
    private static Flux<String> valuesOf(String name, Flux<Part> parts) {
        return parts.filter(part -> FormFields.isNamed(
                        requireNonNullElse(
                                part.headers().getContentDisposition().getName(), ""),
                        name))
                .concatMap(part -> part instanceof FormFieldPart field
                        ? Mono.just(field.value())
                        : part.content().next().map(start -> start.toString(UTF_8)));
    }
}
