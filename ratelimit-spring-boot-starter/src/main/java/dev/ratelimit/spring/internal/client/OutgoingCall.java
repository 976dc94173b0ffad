package dev.ratelimit.spring.internal.client;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.spring.internal.method.LimitedCall;
import dev.ratelimit.spring.internal.policy.Source;
import java.time.Duration;
import java.time.InstantSource;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.springframework.http.HttpHeaders;

/** What a response means for its call: a pause, final costs, and when to settle. */
final class OutgoingCall {

    /** A server that is wrong, or has a wrong clock, must not stop all instances for days. */
    private static final Duration LONGEST_PAUSE = Duration.ofMinutes(10);

    /** A response that is dropped, as by a filter that retries, is never closed. It must not keep its slots. */
    private static final long UNREAD_SECONDS = 5;

    private static final Pattern SECONDS = Pattern.compile("\\d+(\\.\\d+)?");

    final LimitedCall call;

    private final InstantSource clock;
    private final Function<Duration, CompletableFuture<Void>> pause;
    private final CompletableFuture<Boolean> read = new CompletableFuture<>();

    OutgoingCall(LimitedCall call, InstantSource clock, Function<Duration, CompletableFuture<Void>> pause) {
        this.call = call;
        this.clock = clock;
        this.pause = pause;
    }

    /** Takes a response's head. The future completes when other instances can see any pause or ban. */
    @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for a response that was dropped.
    CompletableFuture<Void> answered(int status, HttpHeaders headers) {
        if (call.charges().needsSettlement()) {
            call.charges().reportFrom(Source.Type.RESPONSE_HEADER, source -> headers.getFirst(source.name()));
            read.completeOnTimeout(false, UNREAD_SECONDS, TimeUnit.SECONDS).thenAccept(inTime -> {
                if (!inTime) {
                    call.settle(status);
                }
            });
        }
        CompletableFuture<Void> counted = call.countOffences(status);
        Duration wait = status == 429 ? retryAfter(headers) : Duration.ZERO;
        return wait.isNegative() || wait.isZero()
                ? counted
                : CompletableFuture.allOf(
                        counted, pause.apply(wait.compareTo(LONGEST_PAUSE) > 0 ? LONGEST_PAUSE : wait));
    }

    /** Notes that the application has taken the response up, and so will end it. */
    void opened() {
        read.complete(true);
    }

    /** Zero if there is none that can be read. A date is compared with the server's own, as clocks differ. */
    private Duration retryAfter(HttpHeaders headers) {
        String text = requireNonNullElse(headers.getFirst(HttpHeaders.RETRY_AFTER), "")
                .strip();
        if (SECONDS.matcher(text).matches()) {
            return Duration.ofMillis((long) Math.ceil(Double.parseDouble(text) * 1000));
        }
        long until = date(headers, HttpHeaders.RETRY_AFTER);
        long now = date(headers, HttpHeaders.DATE);
        return until < 0 ? Duration.ZERO : Duration.ofMillis(until - (now < 0 ? clock.millis() : now));
    }

    private static long date(HttpHeaders headers, String name) {
        try {
            return headers.getFirstDate(name);
        } catch (IllegalArgumentException unreadable) {
            return -1;
        }
    }
}
