package dev.ratelimit.redis;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.outage.Answer;
import dev.ratelimit.internal.outage.RemoteStore;
import dev.ratelimit.internal.outage.WriteBack;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** A real Redis whose outages begin and end on command, with no timeout to wait for. Every call blocks. */
final class FlakyStore implements RemoteStore {

    /** What becomes of the first call of an outage. */
    enum FirstCall {
        NOT_SENT,
        ANSWERED_LATE,
        SKIPPED_LATE,
        REPLY_LOST,
        REQUEST_LOST
    }

    final List<WriteBack> writeBacks = new ArrayList<>();
    int calls;

    private final RemoteStore redis;
    private FirstCall next;
    private boolean away;
    private Runnable lateReply = () -> {};

    FlakyStore(RemoteStore redis) {
        this.redis = redis;
    }

    void leave(FirstCall first) {
        away = first == FirstCall.NOT_SENT;
        next = away ? null : first;
    }

    void comeBack() {
        lateReply.run();
        lateReply = () -> {};
        away = false;
        next = null;
    }

    @Override
    public long deadline() {
        return redis.deadline();
    }

    @Override
    public boolean reaches(Digest caller) {
        return !away;
    }

    @Override
    public CompletableFuture<Answer> apply(List<Operation> operations, long deadline) {
        return completedFuture(answer(() -> redis.apply(operations, deadline).join()));
    }

    @Override
    public CompletableFuture<Answer> writeBack(WriteBack usage, long deadline) {
        return completedFuture(answer(() -> {
            writeBacks.add(usage);
            return redis.writeBack(usage, deadline).join();
        }));
    }

    private Answer answer(Supplier<Answer> call) {
        if (away) {
            return Answer.Failed.NOT_RUN;
        }
        calls++;
        if (next == null) {
            return call.get();
        }
        away = true;
        return switch (next) {
            case NOT_SENT -> Answer.Failed.NOT_RUN;
            case ANSWERED_LATE -> late(call.get());
            case SKIPPED_LATE -> late(Answer.Failed.NOT_RUN);
            case REPLY_LOST -> {
                var unused = call.get();
                yield Answer.Failed.IN_DOUBT;
            }
            case REQUEST_LOST -> Answer.Failed.IN_DOUBT;
        };
    }

    private Answer late(Answer outcome) {
        CompletableFuture<Answer> reply = new CompletableFuture<>();
        lateReply = () -> reply.complete(outcome);
        return new Answer.Overdue(reply, reply);
    }
}
