package dev.ratelimit.redis;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.ratelimit.store.Digest;
import dev.ratelimit.store.Operation;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Takes a request to the node of its slot, and sends it again only when Redis has said that it did not run. */
final class Dispatcher {

    private static final long RETRY_PAUSE_NANOS = MILLISECONDS.toNanos(5);

    private final Router router;
    private final Connector connector;

    Dispatcher(Router router, Connector connector) {
        this.router = router;
        this.connector = connector;
    }

    long deadline() {
        return connector.deadline();
    }

    boolean reaches(Digest caller) {
        return router.lane(router.slot(caller), 0) != null;
    }

    /** Sends operations of one slot, without waiting. */
    Request start(List<Operation> operations, @Nullable WriteBack writeBack, long deadline) {
        int slot = router.slot(operations.get(0).caller());
        return submit(router.lane(slot, deadline), new Request(operations, writeBack, slot, deadline, false));
    }

    /** Waits for the readings, or for a failure that is final. */
    Answer finish(Request first) {
        Request request = first;
        for (int attempt = 0; ; attempt++) {
            Answer answer = request.await(connector.timeout());
            if (answer != Answer.Failed.TRY_AGAIN && !(answer instanceof Answer.Redirect)) {
                return answer;
            }
            if (connector.tick() >= request.deadline) {
                return Answer.Failed.NOT_RUN;
            }
            if (attempt > 1) {
                LockSupport.parkNanos(RETRY_PAUSE_NANOS);
            }
            request = answer instanceof Answer.Redirect redirect
                    ? submit(
                            router.follow(redirect, request.slot, request.deadline),
                            new Request(
                                    request.operations,
                                    request.writeBack,
                                    request.slot,
                                    request.deadline,
                                    !redirect.forGood()))
                    : start(request.operations, request.writeBack, request.deadline);
        }
    }

    private static Request submit(@Nullable BatchingConnection lane, Request request) {
        if (lane == null) {
            request.answer(Answer.Failed.NOT_RUN);
        } else {
            lane.submit(request);
        }
        return request;
    }
}
