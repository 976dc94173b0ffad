package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.spring.internal.policy.Charges;
import jakarta.servlet.http.HttpServletResponse;
import java.nio.ByteBuffer;

/** Passes the body to the limits that count its bytes, or read a final cost from it. */
final class CountingResponse extends ObservedResponse {

    private final Charges charges;

    CountingResponse(HttpServletResponse response, Charges charges) {
        super(response);
        this.charges = charges;
        beforeSending(NOTHING);
    }

    @Override
    void beforeSending(ByteBuffer part) {
        charges.observe(part);
    }
}
