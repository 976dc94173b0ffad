package dev.ratelimit.spring.servlet;

import dev.ratelimit.spring.Costs;
import dev.ratelimit.spring.policy.Unit;
import jakarta.servlet.http.HttpServletResponse;

/** Reports the size of the body, for limits in response bytes. */
final class CountingResponse extends ObservedResponse {

    private final Costs costs;

    CountingResponse(HttpServletResponse response, Costs costs) {
        super(response);
        this.costs = costs;
        beforeSending(0);
    }

    @Override
    void beforeSending(int bytes) {
        costs.add(Unit.RESPONSE_BYTES, bytes);
    }
}
