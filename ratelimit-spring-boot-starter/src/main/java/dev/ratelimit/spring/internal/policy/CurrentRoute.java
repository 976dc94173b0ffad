package dev.ratelimit.spring.internal.policy;

import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Tells the limiter's listener, which gets only a decision, which route the thread is deciding for. */
public final class CurrentRoute {
    /** Works a route out, which only a refusal is worth. */
    public interface Finder {
        @Nullable
        RequestRoute find();
    }

    private static final ThreadLocal<@Nullable Finder> FINDER = new ThreadLocal<>();

    private CurrentRoute() {}

    /** Null outside a request. */
    public static @Nullable RequestRoute get() {
        Finder finder = FINDER.get();
        return finder == null ? null : finder.find();
    }

    /** Returns the finder before it, which must be set again in the end. */
    public static @Nullable Finder set(@Nullable Finder finder) {
        Finder outer = FINDER.get();
        FINDER.set(finder);
        return outer;
    }

    /** Starts a decision whose listener runs at once, or else on the executor that the decision is given. */
    public static <T> T during(Finder finder, Executor executor, Function<Executor, T> decision) {
        return during(
                finder,
                () -> decision.apply(task -> executor.execute(() -> during(finder, () -> {
                    task.run();
                    return task;
                }))));
    }

    /** The same for this thread's route. It is read now, since the request may end before the decision comes. */
    public static <T> T carried(Executor executor, Function<Executor, T> decision) {
        RequestRoute route = get();
        return route == null ? decision.apply(executor) : during(() -> route, executor, decision);
    }

    public static <T> T during(Finder finder, Supplier<T> work) {
        Finder outer = set(finder);
        try {
            return work.get();
        } finally {
            set(outer);
        }
    }
}
