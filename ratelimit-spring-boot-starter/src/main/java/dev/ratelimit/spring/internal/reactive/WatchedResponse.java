package dev.ratelimit.spring.internal.reactive;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.spring.internal.policy.Charges;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.core.io.FileSystemResource;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.ZeroCopyHttpOutputMessage;
import org.springframework.http.server.reactive.HttpHeadResponseDecorator;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * The response as everything in the application writes it, error handlers included. It lets a refusal replace a 401 or a
 * 403, passes the body to the limits that need it, and tells when its end is about to be sent.
 */
class WatchedResponse extends ServerHttpResponseDecorator {

    private static final Duration LONGEST_DISCARD = Duration.ofSeconds(1);
    private static final int FILE_BUFFER_BYTES = 32 * 1024;

    /** Takes the status of a denial, and emits what writes a refusal in its place. Asked at most once. */
    private volatile @Nullable IntFunction<Mono<Mono<Void>>> judge;

    private volatile @Nullable Charges charges;
    private volatile @Nullable Supplier<Mono<Void>> beforeEnd;

    private WatchedResponse(ServerHttpResponse response) {
        super(response);
    }

    static WatchedResponse of(ServerHttpResponse response) {
        return response instanceof ZeroCopyHttpOutputMessage ? new ZeroCopy(response) : new WatchedResponse(response);
    }

    /** Releases a body that will not be sent. */
    static Mono<Void> discard(Publisher<? extends DataBuffer> body) {
        return Flux.from(body)
                // A method reference would name a superclass that Framework 6 lacks.
                .doOnNext(buffer -> DataBufferUtils.release(buffer))
                .take(LONGEST_DISCARD)
                .then()
                .onErrorComplete();
    }

    void judgeDenials(@Nullable IntFunction<Mono<Mono<Void>>> judge) {
        this.judge = judge;
    }

    void showBodyTo(Charges charges) {
        this.charges = charges;
        // A response with no body has 0 bytes, whatever was reserved.
        charges.observe(ByteBuffer.allocate(0));
    }

    /** Runs an action before the bytes by which a client knows that it has all of a body. Chunks end only with the request. */
    void beforeLastByte(Supplier<Mono<Void>> action) {
        beforeEnd = action;
    }

    int status() {
        HttpStatusCode status = getStatusCode();
        return status == null ? 200 : status.value();
    }

    @Override
    public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
        return unlessRefused(body, () -> {
            if (!watchesBody()) {
                return super.writeWith(body);
            }
            Flux<? extends DataBuffer> watched = watched(body, length(body instanceof Mono));
            // A server sends a Mono with its length, so it must stay one.
            return super.writeWith(body instanceof Mono ? watched.singleOrEmpty() : watched);
        });
    }

    @Override
    public Mono<Void> writeAndFlushWith(Publisher<? extends Publisher<? extends DataBuffer>> body) {
        return unlessRefused(Flux.concat(body), () -> {
            AtomicLong unsent = length(false);
            return super.writeAndFlushWith(watchesBody() ? Flux.from(body).map(group -> watched(group, unsent)) : body);
        });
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

    private void show(DataBuffer part) {
        Charges observer = charges;
        if (observer != null && !(getDelegate() instanceof HttpHeadResponseDecorator)) {
            observer.observe(part);
        }
    }

    boolean watchesBody() {
        return charges != null || beforeEnd != null;
    }

    /** The bytes that are still to come, or -1 if nobody waits for the last. It is 0 if the commit sends all. */
    private AtomicLong length(boolean onePiece) {
        Supplier<Mono<Void>> action = beforeEnd;
        long length = action == null
                ? -1
                : onePiece || status() == 204 || status() == 304
                        ? 0
                        : getHeaders().getContentLength();
        if (action != null && length == 0) {
            beforeCommit(action);
        }
        return new AtomicLong(length);
    }

    private Flux<? extends DataBuffer> watched(Publisher<? extends DataBuffer> body, AtomicLong unsent) {
        Flux<? extends DataBuffer> counted = Flux.from(body).doOnNext(this::show);
        return unsent.get() <= 0
                ? counted
                : counted.delayUntil(buffer -> unsent.addAndGet(-buffer.readableByteCount()) > 0
                        ? Mono.empty()
                        : requireNonNull(beforeEnd).get());
    }

    private static final class ZeroCopy extends WatchedResponse implements ZeroCopyHttpOutputMessage {

        ZeroCopy(ServerHttpResponse response) {
            super(response);
        }

        /** The kernel does not tell how far it has come, so a file that is watched is read here. */
        @Override
        public Mono<Void> writeWith(Path file, long position, long count) {
            return watchesBody()
                    ? writeWith(DataBufferUtils.takeUntilByteCount(
                            DataBufferUtils.read(
                                    new FileSystemResource(file), position, bufferFactory(), FILE_BUFFER_BYTES),
                            count))
                    : unlessRefused(
                            Mono.empty(),
                            () -> ((ZeroCopyHttpOutputMessage) getDelegate()).writeWith(file, position, count));
        }
    }
}
