package dev.ratelimit.redis;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.output.StatusOutput;
import io.lettuce.core.protocol.AsyncCommand;
import io.lettuce.core.protocol.Command;
import io.lettuce.core.protocol.CommandType;
import io.lettuce.core.protocol.RedisCommand;
import io.netty.channel.EventLoop;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Carries requests over one connection, for as long as that connection works.
 *
 * <p>A request that finds the lane idle leaves at once. While a call is in flight, new requests queue, and leave
 * together when it returns; only a large batch leaves sooner. On a Cluster a batch is one call for each slot, in one
 * write. Any thread may submit, and everything else happens on the I/O thread, so it needs no locks.
 */
final class BatchingConnection {

    /** Keeps a script call to about a millisecond. */
    private static final int BATCH_OPERATIONS = 192;

    /** This many make a call worth its fixed cost, so they need not wait for the one in flight. */
    private static final int WORTHWHILE_OPERATIONS = 48;

    private static final int MAX_CALLS_FOR_MORE = 3;
    private static final int MAX_CALLS = 1_024;
    private static final int MAX_QUEUED_OPERATIONS = 50_000;

    /** An idle connection is checked after this many ticks, so that a dead one is found without a user's request. */
    private static final int IDLE_TICKS = 5 * Connector.TICKS_PER_TIMEOUT;

    private static final Pattern REDIRECT = Pattern.compile("(MOVED|ASK) \\d+ (.*):(\\d{1,5})");

    /** Completes when the lane stops working. */
    final CompletableFuture<Failure> ended = new CompletableFuture<>();

    private final CompletableFuture<@Nullable Void> disconnected = new CompletableFuture<>();
    private final StatefulRedisConnection<byte[], byte[]> connection;
    private final Address address;
    private final Connector connector;
    private final Script script;
    private final EventLoop loop;
    private final RareWarning tooSlow;
    private final Runnable sender = this::send;
    private final Runnable watcher = this::tick;

    private final Queue<Request> queue = new ConcurrentLinkedQueue<>();
    private final AtomicInteger queuedOperations = new AtomicInteger();

    /** Whether the I/O thread will look at the queue again without being asked. */
    private final AtomicBoolean busy = new AtomicBoolean();

    private final Deque<ScriptCall> inFlight = new ArrayDeque<>();
    private boolean scriptLoaded;
    private long heardAt;

    private BatchingConnection(
            StatefulRedisConnection<byte[], byte[]> connection, Address address, Connector connector, Script script) {
        this.connection = connection;
        this.address = address;
        this.connector = connector;
        this.script = script;
        this.loop = connector.loop();
        this.tooSlow = new RareWarning(
                "Redis at " + address + " answers, but too slowly for some decisions, which are made as in an outage");
        this.heardAt = connector.tick();
    }

    static BatchingConnection open(
            StatefulRedisConnection<byte[], byte[]> connection, Address address, Connector connector, Script script) {
        BatchingConnection lane = new BatchingConnection(connection, address, connector, script);
        connector.watch(lane.watcher);
        return lane;
    }

    /** Every request gets an answer by its deadline. */
    void submit(Request request) {
        int size = request.operations.size();
        int queued = queuedOperations.addAndGet(size);
        if (queued > MAX_QUEUED_OPERATIONS) {
            queuedOperations.addAndGet(-size);
            giveUp(request, Answer.Failed.NOT_RUN);
            return;
        }
        queue.add(request);
        boolean fillsBatch = queued / WORTHWHILE_OPERATIONS != (queued - size) / WORTHWHILE_OPERATIONS;
        if (ended.isDone()) {
            failQueued();
        } else if ((!busy.get() && busy.compareAndSet(false, true)) || fillsBatch) {
            execute(sender);
        }
    }

    /** Waits for the requests that were submitted, for one timeout at most, and disconnects. */
    void close() {
        long end = System.nanoTime() + connector.timeout().toNanos();
        while (busy.get() && !ended.isDone() && System.nanoTime() - end < 0) {
            LockSupport.parkNanos(MILLISECONDS.toNanos(1));
        }
        execute(() -> end(Failure.away("the store is closed")));
        disconnected.copy().completeOnTimeout(null, 1, SECONDS).join();
    }

    private void execute(Runnable task) {
        try {
            loop.execute(task);
        } catch (RejectedExecutionException closed) {
            failQueued();
        }
    }

    private void send() {
        if (!connection.isOpen()) {
            end(Failure.away("the connection was closed"));
            return;
        }
        while (inFlight.isEmpty()
                || (queuedOperations.get() >= WORTHWHILE_OPERATIONS && inFlight.size() < MAX_CALLS_FOR_MORE)) {
            Collection<ScriptCall> calls = nextBatch();
            if (!calls.isEmpty()) {
                dispatch(calls);
            } else if (!inFlight.isEmpty() || ended.isDone()) {
                return;
            } else {
                busy.set(false);
                if (queue.isEmpty() || !busy.compareAndSet(false, true)) {
                    return;
                }
            }
        }
    }

    private Collection<ScriptCall> nextBatch() {
        Map<Integer, ScriptCall> calls = new HashMap<>();
        int operations = 0;
        for (Request request; operations < BATCH_OPERATIONS && (request = queue.poll()) != null; ) {
            operations += request.operations.size();
            calls.computeIfAbsent(request.asking ? ~request.slot : request.slot, slot -> new ScriptCall(script))
                    .add(request);
        }
        queuedOperations.addAndGet(-operations);
        return calls.values();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The callback deals with both outcomes.
    private void dispatch(Collection<ScriptCall> calls) {
        List<RedisCommand<byte[], byte[], ?>> commands = new ArrayList<>(calls.size());
        for (ScriptCall call : calls) {
            if (call.requests.get(0).asking) {
                commands.add(plain(CommandType.ASKING));
            }
            AsyncCommand<byte[], byte[], byte[]> command = call.command(!scriptLoaded);
            scriptLoaded = true;
            expect(call);
            command.whenComplete((reply, error) -> replied(call, reply, error));
            commands.add(command);
        }
        connection.dispatch(commands);
    }

    private void expect(ScriptCall call) {
        if (inFlight.isEmpty()) {
            heardAt = connector.tick();
        }
        inFlight.add(call);
    }

    private void replied(ScriptCall call, byte @Nullable [] reply, @Nullable Throwable error) {
        if (!loop.inEventLoop()) {
            execute(() -> replied(call, reply, error));
            return;
        }
        if (!inFlight.remove(call)) {
            return;
        }
        heardAt = connector.tick();
        if (reply != null) {
            // Redis works on the next batch while this one's threads are woken.
            send();
            call.answer(reply);
            return;
        }
        if (error instanceof RedisCommandExecutionException refusal) {
            refused(call, refusal);
        } else if (error != null) {
            end(Failure.of(error));
            call.answerAll(Answer.Failed.IN_DOUBT);
        }
        send();
    }

    /** An error reply means that nothing was charged: the script's writes come last, and only the first can fail. */
    private void refused(ScriptCall call, RedisCommandExecutionException error) {
        String message = String.valueOf(error.getMessage());
        Matcher redirect = REDIRECT.matcher(message);
        if (message.startsWith("NOSCRIPT")) {
            scriptLoaded = false;
            call.requests.removeIf(Request::answered);
            if (!call.requests.isEmpty()) {
                dispatch(List.of(call));
            }
        } else if (message.startsWith("TRYAGAIN")) {
            call.answerAll(Answer.Failed.TRY_AGAIN);
        } else if (redirect.matches() && script.keys().clustered()) {
            Address to = address.peer(redirect.group(2), Integer.parseInt(redirect.group(3)));
            call.answerAll(new Answer.Redirect(to, redirect.group(1).equals("MOVED")));
        } else {
            end(Failure.of(error));
            call.answerAll(Answer.Failed.NOT_RUN);
        }
    }

    private void tick() {
        long now = connector.tick();
        if (!connection.isOpen()) {
            end(Failure.away("the connection was closed"));
        } else if (inFlight.isEmpty()) {
            if (now - heardAt >= IDLE_TICKS) {
                ping();
            }
        } else if (now - heardAt >= Connector.TICKS_PER_TIMEOUT) {
            end(Failure.away("no reply within " + connector.timeout().toMillis() + " ms"));
        } else {
            expireLate(now);
            // A slow reply must not use up the time of the requests that queue behind it.
            Collection<ScriptCall> calls = inFlight.size() < MAX_CALLS ? nextBatch() : List.of();
            if (!calls.isEmpty()) {
                dispatch(calls);
            }
        }
    }

    /** Redis is answering, but too slowly for these. */
    private void expireLate(long now) {
        for (ScriptCall call : inFlight) {
            call.requests.stream()
                    .filter(request -> request.deadline <= now && !request.answered())
                    .forEach(request -> giveUp(request, Answer.Failed.IN_DOUBT));
        }
        for (Iterator<Request> queued = queue.iterator(); queued.hasNext(); ) {
            Request request = queued.next();
            if (request.deadline <= now) {
                queued.remove();
                queuedOperations.addAndGet(-request.operations.size());
                giveUp(request, Answer.Failed.NOT_RUN);
            }
        }
    }

    private void giveUp(Request request, Answer answer) {
        request.answer(answer);
        tooSlow.occurred();
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private void ping() {
        ScriptCall nobody = new ScriptCall(script);
        expect(nobody);
        AsyncCommand<byte[], byte[], String> ping = plain(CommandType.PING);
        ping.whenComplete((pong, error) -> replied(nobody, null, error));
        connection.dispatch(ping);
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private void end(Failure failure) {
        if (ended.complete(failure)) {
            connector.unwatch(watcher);
            List<ScriptCall> unanswered = List.copyOf(inFlight);
            inFlight.clear();
            unanswered.forEach(call -> call.answerAll(Answer.Failed.IN_DOUBT));
            connection.closeAsync().whenComplete((closed, error) -> disconnected.complete(null));
        }
        failQueued();
    }

    private void failQueued() {
        for (Request request; (request = queue.poll()) != null; ) {
            request.answer(Answer.Failed.NOT_RUN);
        }
    }

    private static AsyncCommand<byte[], byte[], String> plain(CommandType type) {
        return new AsyncCommand<>(new Command<>(type, new StatusOutput<>(ByteArrayCodec.INSTANCE)));
    }
}
