package dev.ratelimit.spring.internal.fleet;

import dev.ratelimit.internal.Warnings;
import dev.ratelimit.store.StoreException;
import java.time.Duration;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.springframework.context.SmartLifecycle;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;

/** Repeats some work on a thread of its own, from before the web server starts until after it has stopped. */
abstract class PeriodicTask implements SmartLifecycle {
    private final String threadName;
    private final Duration interval;
    private final Warnings warnings = new Warnings(getClass());
    private volatile @Nullable ScheduledExecutorService executor;

    PeriodicTask(String threadName, Duration interval) {
        this.threadName = threadName;
        this.interval = interval;
    }

    /** One round. If the store is away it may throw, and the next round makes up for it. */
    abstract void work();

    /** What follows the last round. */
    abstract void finish();

    /** Adds a round now. */
    final void workSoon() {
        ScheduledExecutorService running = executor;
        if (running != null) {
            running.execute(() -> guarded(this::work));
        }
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // A round logs its own failure.
    public void start() {
        CustomizableThreadFactory threads = new CustomizableThreadFactory(threadName + "-");
        threads.setDaemon(true);
        ScheduledExecutorService fresh =
                new ScheduledThreadPoolExecutor(1, threads, new ThreadPoolExecutor.DiscardPolicy());
        executor = fresh;
        fresh.scheduleWithFixedDelay(() -> guarded(this::work), 0, interval.toMillis(), TimeUnit.MILLISECONDS);
    }

    /** A store that hangs must not hold up the end of the application. */
    @Override
    public final void stop() {
        ScheduledExecutorService running = executor;
        executor = null;
        if (running != null) {
            running.execute(() -> guarded(this::finish));
            running.shutdown();
            try {
                running.awaitTermination(1, TimeUnit.SECONDS);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }
    }

    @Override
    public final boolean isRunning() {
        return executor != null;
    }

    /** Right after the store's. */
    @Override
    public final int getPhase() {
        return Integer.MIN_VALUE + 1;
    }

    final void guarded(Runnable step) {
        try {
            step.run();
        } catch (StoreException madeUpForLater) {
            // The store reports its own outages.
        } catch (RuntimeException e) {
            warnings.onceAMinute("The task " + threadName + " failed, and will run again: " + e);
        }
    }
}
