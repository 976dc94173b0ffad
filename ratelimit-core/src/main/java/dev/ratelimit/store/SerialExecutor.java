package dev.ratelimit.store;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;

/** Runs tasks in order, on a thread that may block. The thread ends when idle, so nothing needs closing. Not for applications. */
public final class SerialExecutor {
    private SerialExecutor() {}

    public static Executor named(String threadName) {
        ThreadPoolExecutor executor = new ThreadPoolExecutor(1, 1, 1, SECONDS, new LinkedBlockingQueue<>(), task -> {
            Thread thread = new Thread(task, threadName);
            thread.setDaemon(true);
            return thread;
        });
        executor.allowCoreThreadTimeOut(true);
        return executor;
    }
}
