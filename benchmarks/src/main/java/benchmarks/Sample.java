package benchmarks;

import org.HdrHistogram.Histogram;

/** What one turn measured. Times are in microseconds. */
record Sample(
        long done, long admitted, double seconds, double median, double p99, double redisMicros, long scriptCalls) {

    static Sample of(Histogram nanos, long admitted, double seconds) {
        return new Sample(
                nanos.getTotalCount(),
                admitted,
                seconds,
                nanos.getValueAtPercentile(50) / 1e3,
                nanos.getValueAtPercentile(99) / 1e3,
                0,
                0);
    }

    double perSecond() {
        return done / seconds;
    }

    Sample withRedis(double micros, long calls) {
        return new Sample(done, admitted, seconds, median, p99, micros, calls);
    }
}
