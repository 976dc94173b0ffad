package benchmarks;

import java.time.Duration;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.IntFunction;
import org.HdrHistogram.ConcurrentHistogram;
import org.HdrHistogram.Histogram;

/** Keeps a number of asynchronous decisions in flight, for a fixed time. */
record InFlight(int count, int callers, IntFunction<CompletionStage<Boolean>> work) implements Turn {

    @Override
    public Sample take(Duration duration) {
        Semaphore room = new Semaphore(count);
        Histogram latencies = new ConcurrentHistogram(2);
        LongAdder admitted = new LongAdder();
        long start = System.nanoTime();
        while (System.nanoTime() - start < duration.toNanos()) {
            room.acquireUninterruptibly();
            long sent = System.nanoTime();
            work.apply(ThreadLocalRandom.current().nextInt(callers)).whenComplete((yes, failure) -> {
                latencies.recordValue(System.nanoTime() - sent);
                admitted.add(Boolean.TRUE.equals(yes) ? 1 : 0);
                room.release();
            });
        }
        room.acquireUninterruptibly(count);
        return Sample.of(latencies, admitted.sum(), (System.nanoTime() - start) / 1e9);
    }
}
