package dev.ratelimit.redis;

import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.outage.Answer;
import dev.ratelimit.internal.outage.WriteBack;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Operations of one place, or a write-back, on their way to Redis. One thread at a time has it. */
final class Request {

    /** The place of operations that no one call may hold. */
    static final long SCATTERED = -1;

    /** Takes a request that did not run, and may if it is sent again. */
    interface Sender {
        void again(Request request, @Nullable Redirect redirect);
    }

    /** Another Cluster node has the slot: for good, or only for this request. */
    record Redirect(Address to, boolean forGood) {

        private static final Pattern REPLY = Pattern.compile("(MOVED|ASK) \\d+ (.*):(\\d{1,5})");

        /** Null if a node's error is no redirect. */
        static @Nullable Redirect parse(String error, Address node) {
            Matcher reply = REPLY.matcher(error);
            return reply.matches()
                    ? new Redirect(
                            node.peer(reply.group(2), Integer.parseInt(reply.group(3))),
                            reply.group(1).equals("MOVED"))
                    : null;
        }
    }

    final CompletableFuture<Answer> answer = new CompletableFuture<>();
    final List<Operation> operations;
    final @Nullable WriteBack writeBack;

    /** In the {@link Connector}'s ticks. */
    final long deadline;

    /** Whether it follows an {@code ASK} redirect. */
    boolean asking;

    int attempts;

    private final Sender sender;
    private Answer.@Nullable Overdue overdue;

    Request(List<Operation> operations, @Nullable WriteBack writeBack, long deadline, Sender sender) {
        this.operations = operations;
        this.writeBack = writeBack;
        this.deadline = deadline;
        this.sender = sender;
    }

    Digest caller() {
        return writeBack == null ? operations.get(0).caller() : writeBack.caller();
    }

    int size() {
        return writeBack == null ? operations.size() : 2;
    }

    long place(Sharing sharing) {
        if (writeBack != null) {
            return sharing.place(writeBack.caller(), writeBack.target().group());
        }
        return CrossSlotDecision.isSingle(operations, sharing::place) ? sharing.place(operations.get(0)) : SCATTERED;
    }

    boolean overdue() {
        return overdue != null;
    }

    /** Lets the waiter go, while the reply may still come. */
    void expire() {
        overdue = new Answer.Overdue(new CompletableFuture<>(), new CompletableFuture<>());
        answer.complete(overdue);
    }

    /** Another connection serves, and this request's reply has not come. */
    void overtaken() {
        if (overdue != null) {
            overdue.outcomeAtReturn().complete(Answer.Failed.IN_DOUBT);
        }
    }

    void finish(Answer outcome) {
        if (overdue == null) {
            answer.complete(outcome);
        } else {
            overdue.outcomeAtReturn().complete(outcome);
            overdue.outcome().complete(outcome);
        }
    }

    void retry(@Nullable Redirect redirect) {
        if (overdue()) {
            finish(Answer.Failed.NOT_RUN);
        } else {
            sender.again(this, redirect);
        }
    }
}
