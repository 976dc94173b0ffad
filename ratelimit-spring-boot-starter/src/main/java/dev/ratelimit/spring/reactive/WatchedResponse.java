package dev.ratelimit.spring.reactive;

import dev.ratelimit.spring.Costs;
import dev.ratelimit.spring.policy.Unit;
import java.nio.file.Path;
import java.time.Duration;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.ZeroCopyHttpOutputMessage;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * The response as everything in the application writes it, error handlers included. It lets a refusal replace a 401 or a
 * 403, and reports the size of the body.
 */
class WatchedResponse extends ServerHttpResponseDecorator {

    private static final Duration LONGEST_DISCARD = Duration.ofSeconds(1);

    /** Takes the status of a denial, and emits what writes a refusal in its place. Asked at most once. */
    private volatile @Nullable IntFunction<Mono<Mono<Void>>> judge;

    private volatile @Nullable Costs costs;

    private WatchedResponse(ServerHttpResponse response) {
        super(response);
    }

    static WatchedResponse of(ServerHttpResponse response) {
        return response instanceof ZeroCopyHttpOutputMessage ? new ZeroCopy(response) : new WatchedResponse(response);
    }

    /** Releases a body that will not be sent. */
    static Mono<Void> discard(Publisher<? extends DataBuffer> body) {
        return Flux.from(body)
                .doOnNext(DataBufferUtils::release)
                .take(LONGEST_DISCARD)
                .then()
                .onErrorComplete();
    }

    void judgeDenials(@Nullable IntFunction<Mono<Mono<Void>>> judge) {
        this.judge = judge;
    }

    void countBytes(Costs costs) {
        this.costs = costs;
        count(0);
    }

    int status() {
        HttpStatusCode status = getStatusCode();
        return status == null ? 200 : status.value();
    }

    @Override
    public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
        return unlessRefused(body, () -> super.writeWith(counted(body)));
    }

    @Override
    public Mono<Void> writeAndFlushWith(Publisher<? extends Publisher<? extends DataBuffer>> body) {
        return unlessRefused(
                Flux.concat(body),
                () -> super.writeAndFlushWith(
                        costs == null ? body : Flux.from(body).map(this::counted)));
    }

    @Override
    public Mono<Void> setComplete() {
        return unlessRefused(Mono.empty(), super::setComplete);
    }

    Mono<Void> unlessRefused(Publisher<? extends DataBuffer> body, Supplier<Mono<Void>> write) {
        return judge == null
                ? write.get()
                : Mono.defer(() -> {
                    IntFunction<Mono<Mono<Void>>> asked = judge;
                    if (asked == null || (status() != 401 && status() != 403) || isCommitted()) {
                        return write.get();
                    }
                    judge = null;
                    return asked.apply(status())
                            .map(refusal -> discard(body).then(refusal))
                            .defaultIfEmpty(Mono.defer(write))
                            .flatMap(answer -> answer);
                });
    }

    void count(long bytes) {
        Costs counting = costs;
        if (counting != null) {
            counting.add(Unit.RESPONSE_BYTES, bytes);
        }
    }

    /** A server sends a {@code Mono} with its length, so it must stay one. */
    private Publisher<? extends DataBuffer> counted(Publisher<? extends DataBuffer> body) {
        if (costs == null) {
            return body;
        }
        Flux<? extends DataBuffer> counted = Flux.from(body).doOnNext(buffer -> count(buffer.readableByteCount()));
        return body instanceof Mono ? counted.singleOrEmpty() : counted;
    }

    private static final class ZeroCopy extends WatchedResponse implements ZeroCopyHttpOutputMessage {

        ZeroCopy(ServerHttpResponse response) {
            super(response);
        }

        @Override
        public Mono<Void> writeWith(Path file, long position, long count) {
            return unlessRefused(
                    Mono.empty(),
                    () -> ((ZeroCopyHttpOutputMessage) getDelegate())
                            .writeWith(file, position, count)
                            .doFirst(() -> count(count)));
        }
    }
}
