package example;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BiConsumer;
import java.util.function.Predicate;

/** A proxy with the least set-up: it takes a prefix off the path, replaces {@code Host}, and forwards no address. It can fail. */
final class ReverseProxy implements AutoCloseable {

    private static final Set<String> NOT_COPIED = Set.of("host", "connection", "content-length", "transfer-encoding");

    /** The methods that get a 502, and those that are passed on but never answered. */
    volatile Predicate<String> failing = method -> false;

    volatile Predicate<String> hanging = method -> false;

    private final HttpClient client =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    private final String prefix;
    private final String backend;

    ReverseProxy(String prefix, int port) throws IOException {
        this.prefix = prefix;
        this.backend = "http://127.0.0.1:" + port;
        server.createContext(prefix + "/", this::relay);
        server.setExecutor(threads);
        server.start();
    }

    /** Under a host name, where a browser sends no {@code Sec-Fetch-Site} over plain HTTP. */
    String url() {
        return "http://ops.test:" + server.getAddress().getPort() + prefix;
    }

    @Override
    public void close() {
        server.stop(0);
        threads.shutdownNow();
    }

    private void relay(HttpExchange exchange) throws IOException {
        String method = exchange.getRequestMethod();
        if (failing.test(method)) {
            exchange.sendResponseHeaders(502, -1);
            exchange.close();
            return;
        }
        HttpRequest.Builder request = HttpRequest.newBuilder(
                        URI.create(backend + exchange.getRequestURI().toString().substring(prefix.length())))
                .method(
                        method,
                        HttpRequest.BodyPublishers.ofByteArray(
                                exchange.getRequestBody().readAllBytes()));
        copy(exchange.getRequestHeaders(), request::header);
        HttpResponse<byte[]> response = client.sendAsync(request.build(), HttpResponse.BodyHandlers.ofByteArray())
                .join();
        if (!hanging.test(method)) {
            copy(
                    response.headers().map(),
                    (name, value) -> exchange.getResponseHeaders().add(name, value.replace(backend, url())));
            exchange.sendResponseHeaders(
                    response.statusCode(), response.body().length == 0 ? -1 : response.body().length);
            exchange.getResponseBody().write(response.body());
            exchange.close();
        }
    }

    private static void copy(Map<String, List<String>> headers, BiConsumer<String, String> to) {
        headers.forEach((name, values) -> values.stream()
                .filter(value -> !NOT_COPIED.contains(name.toLowerCase(Locale.ROOT)))
                .forEach(value -> to.accept(name, value)));
    }
}
