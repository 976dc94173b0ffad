package benchmarks;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import org.HdrHistogram.Histogram;

/** Runs work on blocking threads, as fast as it goes, for a fixed time. */
record Threads(int count, ThreadFactory factory) {

    /** One decision. */
    @FunctionalInterface
    interface Work {
        boolean admits(int thread, int caller);
    }

    Threads(int count) {
        this(count, Thread::new);
    }

    Turn on(int callers, Work work) {
        return duration -> run(duration, callers, work);
    }

    private Sample run(Duration duration, int callers, Work work) {
        ExecutorService pool = Executors.newFixedThreadPool(count, factory);
        LongAdder admitted = new LongAdder();
        CompletableFuture<Long> start = new CompletableFuture<>();
        List<CompletableFuture<Histogram>> results = IntStream.range(0, count)
                .mapToObj(thread -> CompletableFuture.supplyAsync(
                        () -> {
                            Histogram latencies = new Histogram(2);
                            long yes = 0;
                            long end = start.join() + duration.toNanos();
                            for (long before = System.nanoTime(), after; before < end; before = after) {
                                yes += work.admits(
                                                thread,
                                                ThreadLocalRandom.current().nextInt(callers))
                                        ? 1
                                        : 0;
                                after = System.nanoTime();
                                latencies.recordValue(after - before);
                            }
                            admitted.add(yes);
                            return latencies;
                        },
                        pool))
                .toList();
        start.complete(System.nanoTime());
        results.forEach(CompletableFuture::join);
        double seconds = (System.nanoTime() - start.join()) / 1e9;
        pool.shutdown();
        Histogram all = new Histogram(2);
        results.forEach(result -> all.add(result.join()));
        return Sample.of(all, admitted.sum(), seconds);
    }
}
