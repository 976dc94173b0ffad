package dev.ratelimit.redis;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.ratelimit.internal.outage.Answer;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.output.StatusOutput;
import io.lettuce.core.protocol.AsyncCommand;
import io.lettuce.core.protocol.Command;
import io.lettuce.core.protocol.CommandType;
import io.lettuce.core.protocol.RedisCommand;
import io.netty.channel.EventLoop;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Carries requests over one connection, for as long as that connection works.
 *
 * <p>A request that finds the connection idle leaves at once. While a call is in flight, new requests queue, and leave
 * together when it returns. They leave sooner if they are many, or if the time goes to the wire and not to Redis. A
 * batch is one call for each {@linkplain Sharing place}, in one write. Any thread may submit, and everything else
 * happens on the I/O thread, so it needs no locks.
 *
 * <p>A connection that has ended takes no more requests, but stays open for the replies that it is owed: they tell what
 * Redis has charged.
 */
@SuppressWarnings("FutureReturnValueIgnored") // The callbacks deal with both outcomes.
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

    private static final Duration LONGEST_WAIT_FOR_LATE_REPLIES = Duration.ofMinutes(1);

    /** What requests must have in common to share a call. */
    private record CallKind(long place, boolean asking, boolean writesBack) {}

    /** Completes when it takes no more requests. */
    final CompletableFuture<Failure> ended = new CompletableFuture<>();

    /** Completes when every request has its last answer. */
    final CompletableFuture<@Nullable Void> disconnected = new CompletableFuture<>();

    final StatefulRedisConnection<byte[], byte[]> redis;
    final Endpoint endpoint;

    private final Address address;
    private final Connector connector;
    private final Script script;
    private final EventLoop loop;
    private final String tooSlow;
    private final Runnable sender = this::send;
    private final Runnable watcher = this::tick;

    private final Queue<Request> queue = new ConcurrentLinkedQueue<>();
    private final AtomicInteger queuedOperations = new AtomicInteger();

    /** Whether the I/O thread will look at the queue again without being asked. */
    private final AtomicBoolean busy = new AtomicBoolean();

    private final Deque<ScriptCall> inFlight = new ArrayDeque<>();
    private final Timing timing = new Timing();
    private boolean scriptLoaded;
    private long heardAt;

    private BatchingConnection(
            StatefulRedisConnection<byte[], byte[]> redis,
            Endpoint endpoint,
            Address address,
            Connector connector,
            Script script) {
        this.redis = redis;
        this.endpoint = endpoint;
        this.address = address;
        this.connector = connector;
        this.script = script;
        this.loop = connector.loop();
        this.tooSlow =
                "Redis at " + address + " answers, but too slowly for some decisions, which are made as in an outage";
        this.heardAt = connector.tick();
    }

    static BatchingConnection open(
            StatefulRedisConnection<byte[], byte[]> redis,
            Endpoint endpoint,
            Address address,
            Connector connector,
            Script script) {
        BatchingConnection opened = new BatchingConnection(redis, endpoint, address, connector, script);
        connector.watch(opened.watcher);
        return opened;
    }

    /** Every request gets an answer by its deadline. */
    void submit(Request request) {
        int size = request.size();
        int queued = queuedOperations.addAndGet(size);
        if (queued > MAX_QUEUED_OPERATIONS) {
            queuedOperations.addAndGet(-size);
            connector.warn(tooSlow);
            request.finish(Answer.Failed.NOT_RUN);
            return;
        }
        queue.add(request);
        boolean fillsBatch = queued / WORTHWHILE_OPERATIONS != (queued - size) / WORTHWHILE_OPERATIONS;
        if (ended.isDone()) {
            handBackQueued();
        } else if ((!busy.get() && busy.compareAndSet(false, true)) || fillsBatch) {
            execute(sender);
        }
    }

    /** Ends the connection. What has queued goes to the server's successor if there is one, or else leaves first. */
    void close(boolean succeeded) {
        execute(() -> {
            while (!succeeded && !ended.isDone() && !queue.isEmpty()) {
                dispatch(nextBatch());
            }
            end(Failure.away("the connection is no longer used"));
        });
    }

    /** Tells the overdue requests that another connection is about to serve. Blocks. */
    void overtaken() {
        CompletableFuture.runAsync(() -> inFlight.forEach(call -> call.requests.forEach(Request::overtaken)), loop)
                .completeOnTimeout(null, 1, SECONDS)
                .join();
    }

    /** Stops waiting for late replies. */
    void abandon() {
        execute(() -> lose(Failure.away("the connection is no longer used")));
    }

    private void execute(Runnable task) {
        try {
            loop.execute(task);
        } catch (RejectedExecutionException closed) {
            ended.complete(Failure.away("the store is closed"));
            handBackQueued();
        }
    }

    private void send() {
        if (!redis.isOpen()) {
            lose(Failure.away("the connection was closed"));
        }
        while (!ended.isDone()) {
            boolean eager =
                    inFlight.isEmpty() || (timing.wireIsTheLimit(inFlight.element()) && inFlight.size() < MAX_CALLS);
            if (!eager && (queuedOperations.get() < WORTHWHILE_OPERATIONS || inFlight.size() >= MAX_CALLS_FOR_MORE)) {
                return;
            }
            if (!queue.isEmpty()) {
                dispatch(nextBatch());
            } else if (!eager) {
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
        Map<CallKind, ScriptCall> calls = new LinkedHashMap<>();
        int operations = 0;
        for (Request request; operations < BATCH_OPERATIONS && (request = queue.poll()) != null; ) {
            operations += request.size();
            long place = request.place(endpoint.sharing());
            if (place == Request.SCATTERED) {
                // It was put together before the endpoint changed.
                request.finish(Answer.Failed.NOT_RUN);
            } else {
                CallKind kind = new CallKind(place, request.asking, request.writeBack != null);
                calls.computeIfAbsent(kind, same -> new ScriptCall()).add(request);
            }
        }
        queuedOperations.addAndGet(-operations);
        return calls.values();
    }

    private void dispatch(Collection<ScriptCall> calls) {
        List<RedisCommand<byte[], byte[], ?>> commands = new ArrayList<>(calls.size());
        for (ScriptCall call : calls) {
            if (call.requests.get(0).asking) {
                commands.add(plain(CommandType.ASKING));
            }
            expect(call);
            AsyncCommand<byte[], byte[], byte[]> command =
                    call.command(script, !scriptLoaded, deadlineOf(call), endpoint.witness());
            scriptLoaded = true;
            command.whenComplete((reply, error) -> replied(call, reply, error));
            commands.add(command);
        }
        if (!commands.isEmpty()) {
            redis.dispatch(commands);
        }
    }

    /** On Redis's clock. A test's clock may stand still, and then there is none. */
    private long deadlineOf(ScriptCall call) {
        long left = connector.nanosOf(Math.max(1, call.deadline() - call.sentTick));
        return script.clock().scriptTime() == 0 ? timing.redisMillis(call.sentNanos + left) : 0;
    }

    private void expect(ScriptCall call) {
        call.sentTick = connector.tick();
        call.sentMillis = script.clock().localMillis();
        call.sentNanos = System.nanoTime();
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
            answered(call, ScriptCall.Reply.of(reply));
        } else if (error instanceof RedisCommandExecutionException refusal) {
            refused(call, refusal);
        } else if (error != null) {
            end(Failure.of(error));
            call.finish(Answer.Failed.IN_DOUBT);
        }
        if (ended.isDone()) {
            disconnectIfDone();
        } else if (reply == null) {
            send();
        }
    }

    private void answered(ScriptCall call, ScriptCall.Reply reply) {
        timing.replied(call, reply.time());
        script.clock().heard(reply.time(), call.sentMillis);
        ScriptCall.Status status = reply.status();
        if (status == ScriptCall.Status.NO_WITNESS) {
            end(new Failure(Failure.Kind.CHANGED, "its keys may no longer be on one server"));
        } else if (status == ScriptCall.Status.REPLACED) {
            connector.warn("A rate-limit key in Redis held a foreign or damaged value, so its count has started again."
                    + " If another program writes under the key prefix, change the prefix");
        }
        // Redis works on the next batch while this one's threads are woken.
        send();
        if (status == ScriptCall.Status.OK || status == ScriptCall.Status.REPLACED) {
            call.answer(reply);
        } else {
            call.retry(null);
        }
    }

    /** Redis's error means that nothing was charged: the script's writes come last, and only the first can fail. */
    private void refused(ScriptCall call, RedisCommandExecutionException error) {
        String message = String.valueOf(error.getMessage());
        Request.Redirect redirect = Request.Redirect.parse(message, address);
        if (message.startsWith("NOSCRIPT")) {
            scriptLoaded = false;
            if (ended.isDone()) {
                call.retry(null);
            } else {
                dispatch(List.of(call));
            }
        } else if (message.startsWith("TRYAGAIN")) {
            call.retry(null);
        } else if (redirect != null && endpoint.clustered()) {
            call.retry(redirect);
        } else {
            Failure failure = Failure.of(error);
            end(failure);
            if (failure.nothingRan()) {
                call.retry(null);
            } else {
                call.finish(Answer.Failed.IN_DOUBT);
            }
        }
    }

    private void tick() {
        long now = connector.tick();
        ScriptCall oldest = inFlight.peek();
        if (!redis.isOpen()) {
            lose(Failure.away("the connection was closed"));
        } else if (oldest != null && now - oldest.sentTick >= Connector.TICKS_PER_TIMEOUT) {
            end(slow("no reply"));
        } else if (now % Connector.TICKS_PER_TIMEOUT == 0 && timing.staysTooSlow()) {
            end(slow("most decisions get no reply"));
        }
        expire(now);
        if (ended.isDone()) {
            if (oldest != null && System.nanoTime() - oldest.sentNanos > LONGEST_WAIT_FOR_LATE_REPLIES.toNanos()) {
                abandon();
            }
        } else if (oldest == null) {
            if (now - heardAt >= IDLE_TICKS) {
                ping();
            }
        } else if (inFlight.size() < MAX_CALLS) {
            // A slow reply must not use up the time of the requests that queue behind it.
            dispatch(nextBatch());
        }
    }

    private Failure slow(String symptom) {
        return new Failure(
                Failure.Kind.SLOW, symptom + " within " + connector.timeout().toMillis() + " ms");
    }

    private void expire(long now) {
        List<Request> sent = inFlight.stream()
                .flatMap(call -> call.requests.stream())
                .filter(request -> request.deadline <= now && !request.overdue())
                .toList();
        List<Request> unsent = new ArrayList<>();
        if (!ended.isDone()) {
            queue.removeIf(request -> request.deadline <= now && unsent.add(request));
            if (sent.size() + unsent.size() > 0) {
                timing.expired(sent);
                timing.expired(unsent);
                connector.warn(tooSlow);
            }
        }
        sent.forEach(Request::expire);
        for (Request request : unsent) {
            queuedOperations.addAndGet(-request.size());
            request.finish(Answer.Failed.NOT_RUN);
        }
    }

    private void ping() {
        ScriptCall nobody = new ScriptCall();
        expect(nobody);
        AsyncCommand<byte[], byte[], String> ping = plain(CommandType.PING);
        ping.whenComplete((pong, error) -> replied(nobody, null, error));
        redis.dispatch(ping);
    }

    private void end(Failure failure) {
        ended.complete(failure);
        handBackQueued();
        // Later, since the call that ends a connection has yet to be answered.
        execute(this::disconnectIfDone);
    }

    /** Ends the connection with no hope of further replies. */
    private void lose(Failure failure) {
        end(failure);
        for (ScriptCall call; (call = inFlight.poll()) != null; ) {
            call.finish(Answer.Failed.IN_DOUBT);
        }
    }

    private void disconnectIfDone() {
        if (inFlight.isEmpty() && connector.unwatch(watcher)) {
            redis.closeAsync().whenComplete((closed, error) -> disconnected.complete(null));
        }
    }

    private void handBackQueued() {
        for (Request request; (request = queue.poll()) != null; ) {
            request.retry(null);
        }
    }

    private static AsyncCommand<byte[], byte[], String> plain(CommandType type) {
        return new AsyncCommand<>(new Command<>(type, new StatusOutput<>(ByteArrayCodec.INSTANCE)));
    }
}
