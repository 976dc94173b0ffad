package benchmarks;

import org.HdrHistogram.Histogram;

/** What one turn measured. Latencies and CPU times are in microseconds. */
record Sample(
        long done,
        long admitted,
        double seconds,
        double median,
        double p99,
        double serverCpu,
        double redisCpu,
        long scriptCalls) {

    static Sample of(Histogram nanos, long admitted, double seconds) {
        return new Sample(
                nanos.getTotalCount(),
                admitted,
                seconds,
                nanos.getValueAtPercentile(50) / 1e3,
                nanos.getValueAtPercentile(99) / 1e3,
                0,
                0,
                0);
    }

    double perSecond() {
        return done / seconds;
    }

    double redisCpuPerRequest() {
        return redisCpu / done;
    }

    /** Of a web server and of Redis together. */
    double cpuPerRequest() {
        return (serverCpu + redisCpu) / done;
    }

    Sample withRedis(double cpu, long calls) {
        return new Sample(done, admitted, seconds, median, p99, serverCpu, cpu, calls);
    }
}
