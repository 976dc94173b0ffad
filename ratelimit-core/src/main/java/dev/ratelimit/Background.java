package dev.ratelimit;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.ratelimit.internal.Warnings;
import java.lang.System.Logger.Level;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.function.Consumer;

/** The threads that all limiters share. They start when needed and end when idle, so a limiter needs no closing. */
final class Background {

    /**
     * Runs the application's code when an answer comes later. CompletableFuture's own default starts a thread for each
     * task on a machine with two cores.
     */
    static final Executor CALLBACKS = new ForkJoinPool(
            Math.max(4, Runtime.getRuntime().availableProcessors()),
            ForkJoinPool.defaultForkJoinWorkerThreadFactory,
            null,
            true);

    /** One thread, on which nothing blocks and no code of the application runs. */
    static final Executor TIMER = task -> after(0, task);

    private static final Warnings WARNINGS = new Warnings(RateLimiter.class);
    private static final ScheduledExecutorService SCHEDULER = oneThread("rate-limiter-timer");

    private Background() {}

    /** Runs tasks in order, on a thread of its own. */
    static ScheduledExecutorService oneThread(String name) {
        ScheduledThreadPoolExecutor executor = new ScheduledThreadPoolExecutor(1, task -> {
            Thread thread = new Thread(task, name);
            thread.setDaemon(true);
            return thread;
        });
        executor.setKeepAliveTime(1, SECONDS);
        executor.allowCoreThreadTimeOut(true);
        return executor;
    }

    /** Runs a task on the {@link #TIMER}. */
    @SuppressWarnings("FutureReturnValueIgnored") // The task logs its own failure.
    static void after(long nanos, Runnable task) {
        SCHEDULER.schedule(() -> guarded("The limiter's timer", task), nanos, NANOSECONDS);
    }

    /** Runs a task on the {@link #TIMER} when a future has completed, in whatever way. */
    @SuppressWarnings("FutureReturnValueIgnored") // The task logs its own failure.
    static void whenDone(CompletableFuture<?> future, Runnable task) {
        future.whenComplete((result, failure) -> TIMER.execute(task));
    }

    /** Goes on with the application's code: on this thread if the answer is there, and otherwise on a callback's. */
    static <T> CompletableFuture<Void> then(CompletableFuture<T> answer, Consumer<T> action) {
        return answer.isDone() ? answer.thenAccept(action) : answer.thenAcceptAsync(action, CALLBACKS);
    }

    /** Runs what has nobody to throw to. */
    static void guarded(String what, Runnable task) {
        try {
            task.run();
        } catch (RuntimeException e) {
            failed(what, e);
        }
    }

    /** The message is not logged, as it may quote a caller's id. */
    static void failed(String what, Throwable failure) {
        Throwable cause =
                failure instanceof CompletionException && failure.getCause() != null ? failure.getCause() : failure;
        StackTraceElement[] trace = cause.getStackTrace();
        WARNINGS.once(
                Level.ERROR,
                what + " threw " + cause.getClass().getName() + (trace.length > 0 ? " at " + trace[0] : ""));
    }
}
