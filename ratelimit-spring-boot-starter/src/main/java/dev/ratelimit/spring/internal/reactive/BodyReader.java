package dev.ratelimit.spring.internal.reactive;

import dev.ratelimit.spring.internal.policy.InvalidRequestException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CancellationException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.core.io.buffer.DefaultDataBufferFactory;
import org.springframework.util.FastByteArrayOutputStream;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import reactor.core.publisher.SignalType;

/**
 * Reads the start of a body and keeps it, so that it can be read again and followed by the rest. It holds copies, and so
 * no pooled buffer.
 */
final class BodyReader extends BaseSubscriber<DataBuffer> {

    /** Spring's multipart parser recurses for each part in a buffer. */
    private static final int SLICE_BYTES = 8192;

    private final Flux<DataBuffer> source;
    private final FastByteArrayOutputStream start = new FastByteArrayOutputStream();
    private final AtomicReference<@Nullable MonoSink<byte[]>> waiting = new AtomicReference<>();

    /** The reads so far, one after the other. It never fails. */
    private volatile Mono<Void> reading = Mono.empty();

    private volatile boolean subscribed;
    private volatile boolean ended;
    private volatile boolean restTaken;
    private volatile @Nullable Throwable failure;

    BodyReader(Flux<DataBuffer> source) {
        this.source = source;
    }

    /** Emits the start: at least this many bytes, or the whole body. */
    Mono<byte[]> readUpTo(long bytes) {
        BooleanSupplier wantsMore = () -> !ended && start.size() < bytes;
        reading = reading.then(Mono.defer(() -> wantsMore.getAsBoolean()
                        ? next().doOnNext(this::keep).repeat(wantsMore).then().onErrorComplete()
                        : Mono.empty()))
                .cache();
        return reading.then(Mono.defer(() -> failure == null
                ? Mono.just(start.toByteArrayUnsafe())
                : Mono.error(new InvalidRequestException("The request's body cannot be read to its end."))));
    }

    /** The whole body. It can be read again only if all of it was kept. */
    Flux<DataBuffer> replay() {
        Flux<DataBuffer> rest = next().repeat(() -> !ended)
                .<DataBuffer>map(DefaultDataBufferFactory.sharedInstance::wrap)
                .concatWith(Mono.defer(() -> failure == null ? Mono.empty() : Mono.error(failure)));
        return reading.thenMany(Flux.defer(() -> {
            if (restTaken) {
                return Flux.error(new IllegalStateException("The request's body can be read only once"));
            }
            restTaken = !ended;
            return slices(start.toByteArrayUnsafe()).concatWith(rest);
        }));
    }

    /** Tells whether nothing came, as when an earlier filter has taken the body. */
    boolean foundNothing() {
        return ended && failure == null && start.size() == 0;
    }

    static Flux<DataBuffer> slices(byte[] bytes) {
        return Flux.range(0, (bytes.length + SLICE_BYTES - 1) / SLICE_BYTES)
                .map(i -> DefaultDataBufferFactory.sharedInstance.wrap(ByteBuffer.wrap(
                        bytes, i * SLICE_BYTES, Math.min(SLICE_BYTES, bytes.length - i * SLICE_BYTES))));
    }

    @Override
    protected void hookOnSubscribe(Subscription subscription) {
        request(1);
    }

    @Override
    protected void hookOnNext(DataBuffer buffer) {
        byte[] bytes = new byte[buffer.readableByteCount()];
        buffer.read(bytes);
        DataBufferUtils.release(buffer);
        answer(bytes);
    }

    /** A server rejects a second reader with an {@link IllegalStateException}. */
    @Override
    protected void hookOnError(Throwable error) {
        failure = error instanceof IllegalStateException && start.size() == 0 ? null : error;
    }

    /** Whoever is still reading must not take a part for the whole. */
    @Override
    protected void hookOnCancel() {
        failure = new CancellationException("The request has ended");
    }

    @Override
    protected void hookFinally(SignalType signal) {
        ended = true;
        answer(null);
    }

    /** The next chunk; or nothing at the end, however the body ends. */
    private Mono<byte[]> next() {
        return Mono.create(sink -> {
            waiting.set(sink);
            if (ended) {
                answer(null);
            } else if (subscribed) {
                request(1);
            } else {
                subscribed = true;
                try {
                    source.subscribe(this);
                } catch (RuntimeException rejected) {
                    onError(rejected);
                }
            }
        });
    }

    private void answer(byte @Nullable [] chunk) {
        MonoSink<byte[]> sink = waiting.getAndSet(null);
        if (sink != null) {
            sink.success(chunk);
        }
    }

    private void keep(byte[] chunk) {
        try {
            start.write(chunk);
        } catch (IOException closed) {
            throw new UncheckedIOException(closed);
        }
    }
}
