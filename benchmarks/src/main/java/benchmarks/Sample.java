package benchmarks;

/** What one turn measured. Times are in microseconds. */
record Sample(
        long done, long admitted, double seconds, double median, double p99, double redisMicros, long scriptCalls) {

    double perSecond() {
        return done / seconds;
    }

    Sample withRedis(double micros, long calls) {
        return new Sample(done, admitted, seconds, median, p99, micros, calls);
    }
}
