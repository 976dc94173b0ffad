package dev.ratelimit.internal;

import static java.util.concurrent.TimeUnit.MINUTES;

import java.lang.System.Logger;
import java.lang.System.Logger.Level;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * Logs what may happen on every request once, or once a minute. Texts are told apart by equality, and past a bound new
 * ones are dropped. Thread-safe. Not for applications.
 */
public final class Warnings {

    private static final int DEFAULT_MAX_TEXTS = 32;
    private static final long INTERVAL_NANOS = MINUTES.toNanos(1);

    private final Logger log;
    private final int maxTexts;
    private final Map<String, Long> loggedAt = new ConcurrentHashMap<>();

    /** Logs up to 32 texts under the name of a class. */
    public Warnings(Class<?> source) {
        this(source, DEFAULT_MAX_TEXTS);
    }

    public Warnings(Class<?> source, int maxTexts) {
        this.log = System.getLogger(source.getName());
        this.maxTexts = maxTexts;
    }

    public void once(String text) {
        once(Level.WARNING, text);
    }

    public void once(Level level, String text) {
        if (!loggedAt.containsKey(text)
                && loggedAt.size() < maxTexts
                && loggedAt.putIfAbsent(text, System.nanoTime()) == null) {
            write(level, text);
        }
    }

    public void onceAMinute(String text) {
        Long last = loggedAt.get(text);
        long now = System.nanoTime();
        if (last == null) {
            once(text);
        } else if (now - last >= INTERVAL_NANOS && loggedAt.replace(text, last, now)) {
            write(Level.WARNING, text);
        }
    }

    /** Writing a log blocks, which the threads that Reactor marks must not. */
    @SuppressWarnings("FutureReturnValueIgnored")
    private void write(Level level, String text) {
        if (Stream.of(Thread.currentThread().getClass().getInterfaces())
                .anyMatch(type -> type.getName().equals("reactor.core.scheduler.NonBlocking"))) {
            CompletableFuture.runAsync(() -> log.log(level, text));
        } else {
            log.log(level, text);
        }
    }
}
