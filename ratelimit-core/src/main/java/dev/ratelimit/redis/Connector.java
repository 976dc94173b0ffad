package dev.ratelimit.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.lettuce.core.ClientOptions;
import io.lettuce.core.MaintNotificationsConfig;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisCommandInterruptedException;
import io.lettuce.core.RedisCommandTimeoutException;
import io.lettuce.core.RedisCredentials;
import io.lettuce.core.RedisException;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SocketOptions;
import io.lettuce.core.SslOptions;
import io.lettuce.core.StaticCredentialsProvider;
import io.lettuce.core.TimeoutOptions;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.protocol.ProtocolVersion;
import io.lettuce.core.pubsub.StatefulRedisPubSubConnection;
import io.lettuce.core.resource.ClientResources;
import io.lettuce.core.resource.DefaultEventLoopGroupProvider;
import io.lettuce.core.resource.EventLoopGroupProvider;
import io.lettuce.core.resource.NettyCustomizer;
import io.lettuce.core.resource.SocketAddressResolver;
import io.lettuce.core.resource.ThreadFactoryProvider;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Opens connections, all on one I/O thread, and keeps the time that deadlines are measured in.
 *
 * <p>That time is a count of ticks on the I/O thread, which reads its sockets between any two. So a request expires
 * only after Redis had {@value #TICKS_PER_TIMEOUT} chances to be heard: a garbage collection, class loading or a starved
 * process counts as one tick, however long it takes, and is not taken for an outage. Nothing may block that thread, so
 * it neither logs nor asks for credentials.
 *
 * <p>Lettuce's reconnection is off, as it would send unanswered commands again, and back off for half a minute.
 */
final class Connector implements AutoCloseable {

    record Settings(
            Duration timeout,
            Duration connectTimeout,
            SslOptions sslOptions,
            @Nullable SocketAddressResolver resolver) {}

    static final int TICKS_PER_TIMEOUT = 10;

    /** A cold JVM needs time for its first handshake. */
    private static final Duration PATIENT_CONNECT_TIMEOUT = Duration.ofSeconds(5);

    private static final Duration LEAST_CONNECT_TIMEOUT = Duration.ofSeconds(1);
    private static final Duration LEAST_CREDENTIALS_TIMEOUT = Duration.ofSeconds(10);

    private final Duration timeout;
    private final Duration connectTimeout;
    private final EventLoopGroupProvider ioThread;
    private final ClientResources resources;
    private final RedisClient client;
    private final CompletableFuture<EventLoop> loop = new CompletableFuture<>();
    private final Set<Runnable> onTick = ConcurrentHashMap.newKeySet();
    private final Set<String> warnings = ConcurrentHashMap.newKeySet();
    private final AtomicLong ticks = new AtomicLong();
    private volatile boolean namesRefused;

    Connector(Settings settings) {
        timeout = settings.timeout();
        connectTimeout = longest(settings.connectTimeout(), LEAST_CONNECT_TIMEOUT, timeout.multipliedBy(3));
        ioThread = new DefaultEventLoopGroupProvider(
                1, (ThreadFactoryProvider) pool -> new DefaultThreadFactory("ratelimit-io", true));
        ClientResources.Builder builder = ClientResources.builder()
                .eventLoopGroupProvider(ioThread)
                .nettyCustomizer(new NettyCustomizer() {
                    @Override
                    public void afterChannelInitialized(Channel channel) {
                        startTicking(channel.eventLoop());
                    }
                });
        SocketAddressResolver resolver = settings.resolver();
        resources = (resolver == null ? builder : builder.socketAddressResolver(resolver)).build();
        client = RedisClient.create(resources);
        client.setOptions(withoutNotifications(ClientOptions.builder())
                .autoReconnect(false)
                .protocolVersion(ProtocolVersion.RESP2)
                .timeoutOptions(TimeoutOptions.builder().timeoutCommands(false).build())
                .socketOptions(
                        SocketOptions.builder().connectTimeout(connectTimeout).build())
                .sslOptions(settings.sslOptions())
                .build());
    }

    /** A thread that may block. Netty's own kind would be taken for an event loop. */
    static Thread newThread(String job, Runnable task) {
        Thread thread = new Thread(task, "ratelimit-" + job);
        thread.setDaemon(true);
        return thread;
    }

    /**
     * Runs a command on a connection that has just answered another. If the connection closes instead, as a proxy's
     * does for what it does not know, that is a rejection too.
     */
    static void require(String command, String advice, Runnable run) {
        try {
            run.run();
        } catch (RedisCommandTimeoutException | RedisCommandInterruptedException e) {
            throw e;
        } catch (RedisException e) {
            if (e instanceof RedisCommandExecutionException && !Failure.of(e).unsupported()) {
                throw e;
            }
            throw new Failure.Known(Failure.Kind.REJECTED, "it does not take " + command + ". " + advice);
        }
    }

    /** Connects to an address with a URI's credentials, TLS settings, database and client name. Blocks. */
    StatefulRedisConnection<byte[], byte[]> connect(Address address, RedisURI settings, boolean patient) {
        RedisURI uri = uri(address, settings);
        uri.setTimeout(patient ? longest(connectTimeout, PATIENT_CONNECT_TIMEOUT) : connectTimeout);
        StatefulRedisConnection<byte[], byte[]> connection =
                await(client.connectAsync(ByteArrayCodec.INSTANCE, uri).toCompletableFuture());
        try {
            connection.setTimeout(connectTimeout);
            if (settings.getDatabase() != 0) {
                require(
                        "SELECT",
                        "A Cluster or a proxy has only database 0",
                        () -> connection.sync().select(settings.getDatabase()));
            }
            if (name(connection, settings.getClientName())) {
                return connection;
            }
        } catch (RuntimeException e) {
            connection.close();
            throw e;
        }
        connection.close();
        return connect(address, settings, patient);
    }

    /** Connects in order to subscribe. Blocks only for the credentials. */
    CompletableFuture<StatefulRedisPubSubConnection<String, String>> subscriber(Address address, RedisURI settings) {
        RedisURI uri = uri(address, settings);
        uri.setTimeout(connectTimeout);
        return client.connectPubSubAsync(StringCodec.UTF8, uri).toCompletableFuture();
    }

    /** The I/O thread. Known once a connection is open. */
    EventLoop loop() {
        return loop.join();
    }

    /** Runs a task on the I/O thread. Returns false if there is none. */
    @SuppressWarnings("FutureReturnValueIgnored")
    boolean schedule(Runnable task, Duration delay) {
        try {
            loop().schedule(task, delay.toNanos(), NANOSECONDS);
            return true;
        } catch (RejectedExecutionException closed) {
            return false;
        }
    }

    Duration timeout() {
        return timeout;
    }

    long tick() {
        return ticks.get();
    }

    /** The tick at which a request that starts now expires. */
    long deadline() {
        return ticks.get() + TICKS_PER_TIMEOUT;
    }

    long nanosOf(long tickCount) {
        return tickCount * timeout.toNanos() / TICKS_PER_TIMEOUT;
    }

    void watch(Runnable watcher) {
        onTick.add(watcher);
    }

    boolean unwatch(Runnable watcher) {
        return onTick.remove(watcher);
    }

    /** Leaves a warning for a thread that may log. */
    void warn(String text) {
        warnings.add(text);
    }

    void takeWarnings(Consumer<String> taker) {
        for (String text : List.copyOf(warnings)) {
            warnings.remove(text);
            taker.accept(text);
        }
    }

    /** Waits for the threads to end, also if this one is interrupted. */
    @Override
    public void close() {
        client.shutdownAsync(0, 2, SECONDS)
                .handle((done, failure) -> true)
                .completeOnTimeout(false, 2, SECONDS)
                .join();
        resources.shutdown(0, 2, SECONDS).awaitUninterruptibly(2, SECONDS);
        ioThread.shutdown(0, 2, SECONDS).awaitUninterruptibly(2, SECONDS);
    }

    /** Its handshake is only AUTH or PING, since a proxy may close the connection on anything else. */
    private RedisURI uri(Address address, RedisURI settings) {
        RedisURI uri = new RedisURI();
        if (settings.getSocket() != null) {
            uri.setSocket(settings.getSocket());
        } else {
            uri.setHost(address.host());
            uri.setPort(address.port());
        }
        RedisCredentials credentials = settings.getCredentialsProvider()
                .resolveCredentials()
                .block(longest(connectTimeout, LEAST_CREDENTIALS_TIMEOUT));
        if (credentials != null) {
            uri.setCredentialsProvider(new StaticCredentialsProvider(credentials));
        }
        uri.applySsl(settings);
        uri.setLibraryName("");
        uri.setLibraryVersion("");
        return uri;
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private static StatefulRedisConnection<byte[], byte[]> await(
            CompletableFuture<StatefulRedisConnection<byte[], byte[]>> connecting) {
        try {
            return connecting.get();
        } catch (ExecutionException e) {
            throw new RedisException(e.getCause());
        } catch (InterruptedException e) {
            connecting.thenAccept(StatefulRedisConnection::closeAsync);
            Thread.currentThread().interrupt();
            throw new RedisCommandInterruptedException(e);
        }
    }

    /** Returns false if the name was refused, which may have cost the connection. */
    private boolean name(StatefulRedisConnection<byte[], byte[]> connection, @Nullable String name) {
        try {
            if (name != null && !namesRefused) {
                connection.sync().clientSetname(name.getBytes(UTF_8));
            }
            return true;
        } catch (RedisException refused) {
            namesRefused = true;
            return false;
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Ends with the I/O thread.
    private void startTicking(EventLoop eventLoop) {
        if (loop.complete(eventLoop)) {
            eventLoop.scheduleWithFixedDelay(
                    () -> {
                        ticks.incrementAndGet();
                        // As tasks of their own, so that one which throws does not stop the clock.
                        onTick.forEach(eventLoop::execute);
                    },
                    nanosOf(1),
                    nanosOf(1),
                    NANOSECONDS);
        }
    }

    /** Lettuce 7 would ask for them in its handshake. */
    private static ClientOptions.Builder withoutNotifications(ClientOptions.Builder options) {
        try {
            return options.maintNotificationsConfig(MaintNotificationsConfig.disabled());
        } catch (NoClassDefFoundError lettuce6) {
            return options;
        }
    }

    private static Duration longest(Duration... durations) {
        return Collections.max(List.of(durations));
    }
}
