package dev.ratelimit.redis;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.lettuce.core.ClientOptions;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SocketOptions;
import io.lettuce.core.SslOptions;
import io.lettuce.core.TimeoutOptions;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.protocol.ProtocolVersion;
import io.lettuce.core.resource.ClientResources;
import io.lettuce.core.resource.DefaultEventLoopGroupProvider;
import io.lettuce.core.resource.EventLoopGroupProvider;
import io.lettuce.core.resource.NettyCustomizer;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Opens connections, all on one I/O thread, and keeps the time that deadlines are measured in.
 *
 * <p>That time is a count of ticks on the I/O thread, which reads its sockets between any two. So a request expires
 * only after Redis had {@value #TICKS_PER_TIMEOUT} chances to be heard: a garbage collection, class loading or a starved
 * process counts as one tick, however long it takes, and is not taken for an outage.
 *
 * <p>Lettuce's reconnection is off, as it would send unanswered commands again, and back off for half a minute.
 */
final class Connector implements AutoCloseable {

    static final int TICKS_PER_TIMEOUT = 10;

    /** A cold JVM needs time for its first handshake. */
    private static final Duration FIRST_CONNECT_TIMEOUT = Duration.ofSeconds(5);

    private final Duration timeout;
    private final EventLoopGroupProvider ioThread;
    private final ClientResources resources;
    private final RedisClient client;
    private final CompletableFuture<EventLoop> loop = new CompletableFuture<>();
    private final List<Runnable> onTick = new CopyOnWriteArrayList<>();
    private final AtomicLong ticks = new AtomicLong();

    Connector(Duration timeout, SslOptions sslOptions) {
        this.timeout = timeout;
        ioThread = new DefaultEventLoopGroupProvider(
                1, (io.lettuce.core.resource.ThreadFactoryProvider) pool -> threads("io"));
        resources = ClientResources.builder()
                .eventLoopGroupProvider(ioThread)
                .nettyCustomizer(new NettyCustomizer() {
                    @Override
                    public void afterChannelInitialized(Channel channel) {
                        startTicking(channel.eventLoop());
                    }
                })
                .build();
        client = RedisClient.create(resources);
        client.setOptions(ClientOptions.builder()
                .autoReconnect(false)
                .protocolVersion(ProtocolVersion.RESP2)
                .timeoutOptions(TimeoutOptions.builder().timeoutCommands(false).build())
                .socketOptions(SocketOptions.builder()
                        .connectTimeout(connectTimeout(false))
                        .build())
                .sslOptions(sslOptions)
                .build());
    }

    static ThreadFactory threads(String job) {
        return new DefaultThreadFactory("ratelimit-" + job, true);
    }

    /** Connects to an address with a URI's credentials, TLS settings and database. Blocks. */
    StatefulRedisConnection<byte[], byte[]> connect(Address address, RedisURI settings, boolean first) {
        RedisURI uri = new RedisURI();
        if (settings.getSocket() != null) {
            uri.setSocket(settings.getSocket());
        } else {
            uri.setHost(address.host());
            uri.setPort(address.port());
        }
        uri.applyAuthentication(settings);
        uri.applySsl(settings);
        uri.setDatabase(settings.getDatabase());
        uri.setClientName(settings.getClientName());
        uri.setTimeout(connectTimeout(first));
        StatefulRedisConnection<byte[], byte[]> connection = client.connect(ByteArrayCodec.INSTANCE, uri);
        connection.setTimeout(connectTimeout(false));
        return connection;
    }

    /** The I/O thread. Known once a connection is open. */
    EventLoop loop() {
        return loop.join();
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

    long nanosUntil(long deadline) {
        return (deadline - ticks.get()) * timeout.toNanos() / TICKS_PER_TIMEOUT;
    }

    void watch(Runnable watcher) {
        onTick.add(watcher);
    }

    void unwatch(Runnable watcher) {
        onTick.remove(watcher);
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored")
    public void close() {
        client.shutdown(0, 2, SECONDS);
        resources.shutdown(0, 2, SECONDS).awaitUninterruptibly(2, SECONDS);
        ioThread.shutdown(0, 2, SECONDS).awaitUninterruptibly(2, SECONDS);
    }

    private Duration connectTimeout(boolean first) {
        Duration least = first ? FIRST_CONNECT_TIMEOUT : Duration.ofSeconds(1);
        return Collections.max(List.of(least, timeout.multipliedBy(3)));
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Ends with the I/O thread.
    private void startTicking(EventLoop eventLoop) {
        if (loop.complete(eventLoop)) {
            long interval = timeout.toNanos() / TICKS_PER_TIMEOUT;
            eventLoop.scheduleWithFixedDelay(
                    () -> {
                        ticks.incrementAndGet();
                        onTick.forEach(Runnable::run);
                    },
                    interval,
                    interval,
                    NANOSECONDS);
        }
    }
}
