package dev.ratelimit.spring;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.springframework.util.StringUtils;

/** Another company's API, on loopback. The query says how to answer: a status, response headers, and whether to stream. */
final class Vendor implements AutoCloseable {

    /** When each call arrived, in milliseconds. */
    final List<Long> arrivals = new CopyOnWriteArrayList<>();

    /** Ends the bodies of the calls that asked for a {@code stream}. */
    final CompletableFuture<Void> endOfStreams = new CompletableFuture<>();

    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final HttpServer server;

    Vendor() {
        try {
            server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        server.createContext("/", this::answer);
        server.setExecutor(threads);
        server.start();
    }

    String url() {
        return "http://127.0.0.1:" + server.getAddress().getPort();
    }

    @Override
    public void close() {
        endOfStreams.complete(null);
        server.stop(0);
        threads.shutdownNow();
    }

    private void answer(HttpExchange exchange) throws IOException {
        arrivals.add(System.currentTimeMillis());
        Map<String, String> asked = new HashMap<>();
        for (String pair :
                StringUtils.tokenizeToStringArray(exchange.getRequestURI().getQuery(), "&")) {
            asked.put(pair.split("=", 2)[0], pair.split("=", 2)[1]);
        }
        try (exchange) {
            if (asked.containsKey("drop")) {
                return;
            }
            asked.forEach(exchange.getResponseHeaders()::set);
            boolean streams = asked.containsKey("stream");
            exchange.sendResponseHeaders(Integer.parseInt(asked.getOrDefault("status", "200")), streams ? 0 : -1);
            if (streams) {
                exchange.getResponseBody().write(asked.get("stream").getBytes(UTF_8));
                exchange.getResponseBody().flush();
                endOfStreams.join();
            }
        }
    }
}
