package dev.ratelimit.redis;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.lang.System.Logger;
import java.lang.System.Logger.Level;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;

/** A store's connections and threads, from one start to the next stop. */
final class Session {

    private static final Logger LOG = System.getLogger(RedisStore.class.getName());

    final Connector connector;
    final Router router;
    final Dispatcher dispatcher;

    private final ScheduledExecutorService upkeep =
            Executors.newScheduledThreadPool(4, task -> Connector.newThread("upkeep", task));

    Session(Seeds seeds, Connector connector, Script script) {
        this.connector = connector;
        this.router = new Router(seeds, connector, script);
        this.dispatcher = new Dispatcher(router, connector);
    }

    /** Runs a task, which may block, again and again. */
    @SuppressWarnings("FutureReturnValueIgnored") // A failure is logged, and does not end the repeats.
    void every(long millis, Runnable task) {
        upkeep.scheduleWithFixedDelay(() -> run(task), millis, millis, MILLISECONDS);
    }

    boolean stopping() {
        return upkeep.isShutdown();
    }

    /** Ends the upkeep, runs a last task while the connections are still open, and ends those. */
    void close(Runnable lastTask) {
        upkeep.shutdownNow();
        try {
            lastTask.run();
        } finally {
            router.close();
            dispatcher.close();
            connector.close();
        }
    }

    private void run(Runnable task) {
        try {
            task.run();
        } catch (RuntimeException e) {
            LOG.log(stopping() ? Level.DEBUG : Level.ERROR, "The rate limiter's upkeep failed", e);
        }
    }
}
