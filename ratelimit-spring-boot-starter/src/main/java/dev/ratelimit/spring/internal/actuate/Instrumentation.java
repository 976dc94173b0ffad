package dev.ratelimit.spring.internal.actuate;

import dev.ratelimit.Decision;
import dev.ratelimit.store.Store;

/** Measures the limiter. It names no Micrometer type, so that the wiring loads without Micrometer. */
public interface Instrumentation {

    Store timed(Store store);

    void record(Decision decision);
}
