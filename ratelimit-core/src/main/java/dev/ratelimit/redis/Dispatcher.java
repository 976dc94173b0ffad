package dev.ratelimit.redis;

import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.outage.Answer;
import dev.ratelimit.internal.outage.RemoteStore;
import dev.ratelimit.internal.outage.WriteBack;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Takes a request to its server, and sends it again only when it is known not to have run. */
final class Dispatcher implements RemoteStore, Request.Sender {

    private static final Duration PAUSE = Duration.ofMillis(5);
    private static final int ATTEMPTS_WITHOUT_PAUSE = 2;

    /** For a decision's later parts, when a server that does not answer has used up their time. */
    private static final int OVERTIME_TICKS = 2;

    private final Router router;
    private final Connector connector;
    private final Queue<Request> paused = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean resumeScheduled = new AtomicBoolean();

    Dispatcher(Router router, Connector connector) {
        this.router = router;
        this.connector = connector;
    }

    @Override
    public long deadline() {
        return connector.deadline();
    }

    @Override
    public boolean reaches(Digest caller) {
        Server server = router.server(caller);
        return server != null && (server.connection() != null || server.expected());
    }

    @Override
    public CompletableFuture<Answer> apply(List<Operation> operations, long deadline) {
        return start(operations, null, deadline);
    }

    @Override
    public CompletableFuture<Answer> writeBack(WriteBack writeBack, long deadline) {
        return start(List.of(), writeBack, deadline);
    }

    @Override
    public void again(Request request, Request.@Nullable Redirect redirect) {
        Server named = redirect == null ? null : router.follow(redirect, request.caller());
        if (connector.tick() >= request.deadline) {
            request.finish(Answer.Failed.NOT_RUN);
        } else if (redirect != null && !redirect.forGood()) {
            submit(request, named, true);
        } else if (++request.attempts > ATTEMPTS_WITHOUT_PAUSE && reaches(request.caller())) {
            pause(request);
        } else {
            route(request);
        }
    }

    /** To be called after the router is closed. */
    void close() {
        resume();
    }

    private CompletableFuture<Answer> start(List<Operation> operations, @Nullable WriteBack writeBack, long deadline) {
        long now = connector.tick();
        if (now >= deadline + OVERTIME_TICKS) {
            return CompletableFuture.completedFuture(Answer.Failed.NOT_RUN);
        }
        Request request =
                new Request(operations, writeBack, now + 1 < deadline ? deadline : deadline + OVERTIME_TICKS, this);
        route(request);
        return request.answer;
    }

    private void route(Request request) {
        submit(request, router.server(request.caller()), false);
    }

    private void submit(Request request, @Nullable Server server, boolean asking) {
        boolean expected = server != null && server.expected();
        BatchingConnection connection = server == null ? null : server.connection();
        if (connection != null) {
            request.asking = asking;
            connection.submit(request);
        } else if (server != null && (expected || server.expected()) && connector.tick() < request.deadline) {
            pause(request);
        } else {
            request.finish(Answer.Failed.NOT_RUN);
        }
    }

    private void pause(Request request) {
        paused.add(request);
        if (router.closed() || (!resumeScheduled.getAndSet(true) && !connector.schedule(this::resume, PAUSE))) {
            resume();
        }
    }

    private void resume() {
        resumeScheduled.set(false);
        Request request;
        for (int left = paused.size(); left > 0 && (request = paused.poll()) != null; left--) {
            route(request);
        }
    }
}
