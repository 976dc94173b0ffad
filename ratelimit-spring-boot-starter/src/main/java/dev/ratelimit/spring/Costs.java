package dev.ratelimit.spring;

/**
 * Takes what a request has really used, which replaces what was reserved for it when the request ends. Declare it as
 * a parameter of a handler or of a {@linkplain RateLimited limited} method. Thread-safe, and never blocks.
 *
 * <pre>{@code
 * costs.report("tokens", answer.totalTokens());
 * }</pre>
 *
 * <p>With no report, the reservation stands. A report that comes after the request has ended still charges its excess.
 */
public interface Costs {

    /** Takes reports and does nothing. Pass it to a limited method when there is no request to report to. */
    Costs NONE = new Costs() {
        @Override
        public void report(String unit, long total) {}

        @Override
        public void add(String unit, long more) {}
    };

    /**
     * States the total so far, in place of earlier reports.
     *
     * @throws IllegalArgumentException if the total is negative
     */
    void report(String unit, long total);

    /**
     * Adds to the total, which starts from 0, as a stream goes on.
     *
     * @throws IllegalArgumentException if the amount is negative
     */
    void add(String unit, long more);
}
