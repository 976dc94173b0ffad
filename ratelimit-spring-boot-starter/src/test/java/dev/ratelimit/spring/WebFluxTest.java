package dev.ratelimit.spring;

import static dev.ratelimit.spring.App.Stack.WEBFLUX;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.fixtures.Http;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.WebSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Queue;
import java.util.Scanner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.annotation.Order;
import org.springframework.core.io.FileSystemResource;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.http.codec.multipart.FilePart;
import org.springframework.http.codec.multipart.PartEvent;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.reactive.EnableWebFluxSecurity;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.test.web.reactive.server.WebTestClient;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RequestPart;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import org.springframework.web.reactive.DispatcherHandler;
import org.springframework.web.reactive.handler.SimpleUrlHandlerMapping;
import org.springframework.web.reactive.socket.WebSocketHandler;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebExceptionHandler;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** What only WebFlux can get wrong: bodies that are read once, cancellation, threads, and its own error handling. */
@ExtendWith(OutputCaptureExtension.class)
class WebFluxTest {

    private static final String JSON = "Content-Type: application/json";
    private static final String MULTIPART = "Content-Type: multipart/form-data; boundary=b";

    @RestController
    static class Bodies {

        final AtomicLong received = new AtomicLong();

        @PostMapping("/size")
        Mono<String> size(ServerHttpRequest request) {
            return request.getBody()
                    .map(buffer -> {
                        String text = buffer.toString(UTF_8);
                        DataBufferUtils.release(buffer);
                        received.addAndGet(text.length());
                        return text;
                    })
                    .collect(joining())
                    .map(text -> text.length() + " " + text.hashCode());
        }

        @PostMapping("/form")
        Mono<String> form(ServerWebExchange exchange) {
            return exchange.getFormData().map(form -> "a=" + form.getFirst("a"));
        }

        @PostMapping("/file")
        String file(@RequestPart FilePart file) {
            return file.filename();
        }

        @PostMapping("/events")
        Mono<Long> events(@RequestBody Flux<PartEvent> events) {
            return events.doOnNext(event -> DataBufferUtils.release(event.content()))
                    .filter(PartEvent::isLast)
                    .count();
        }

        /** Takes the form before the limiter can, as Spring Security's CSRF filter does. */
        @Bean
        @Order(0)
        WebFilter earlyReader() {
            return (exchange, chain) -> CallersTest.header(exchange, "Early") == null
                    ? chain.filter(exchange)
                    : exchange.getFormData().then(exchange.getMultipartData()).then(chain.filter(exchange));
        }
    }

    @ParameterizedTest
    @ValueSource(classes = {Object.class, App.OnTomcat.class})
    void aBodyIsReadWithinBoundsAndStillArrivesWhole(Class<?> server, @TempDir Path uploads) throws IOException {
        try (App app = WEBFLUX.start("""
                spring.http.codecs.max-in-memory-size: 10KB
                spring.webflux.multipart: { max-in-memory-size: 1KB, file-storage-directory: '%s' }
                ratelimit.max-body-size: 100KB
                ratelimit.policies:
                  body:  { paths: /*, limits.l: { rate: 99/min, key: "param:a" } }
                  trial: { paths: /size, stage: before-authentication, shadow: true, limits.l: { rate: 99/min, key: "param:b" } }
                """.formatted(uploads), Bodies.class, server)) {
            String json = "{\"pad\":\"" + "x".repeat(90_000) + "\",\"a\":1}";
            String file =
                    "--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"f\"\r\n\r\n" + "x".repeat(50_000)
                            + "\r\n--b\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\n1\r\n--b--\r\n";
            String upload = "upload "
                    + IntStream.range(0, 500_000).mapToObj(Integer::toString).collect(joining());

            assertThat(Stream.of(
                            app.http.send("POST", "/size", json, JSON),
                            app.http.chunkedForm("/form", "a=1"),
                            app.http.form("/form", "a=1", "Early: yes"),
                            app.http.send("POST", "/file", file, MULTIPART),
                            app.http.send("POST", "/file", file, MULTIPART, "Early: yes"),
                            app.http.send("POST", "/events", file, MULTIPART),
                            app.http.send("POST", "/size", upload, "Content-Type: image/png")))
                    .extracting(answer -> answer.budget() + " " + answer.body())
                    .containsExactly(
                            "200 99/98/60 " + json.length() + " " + json.hashCode(),
                            "200 99/97/60 a=1",
                            "200 99/96/60 a=1",
                            "200 99/95/60 f",
                            "200 99/94/60 f",
                            "200 99/93/60 2",
                            "200 99/98/60 " + upload.length() + " " + upload.hashCode());
            await().untilAsserted(() -> {
                try (Stream<Path> files = Files.walk(uploads)) {
                    assertThat(files.filter(Files::isRegularFile)).isEmpty();
                }
            });

            assertThat(app.http.form("/form", "a=" + "x".repeat(11_000)).status())
                    .as("the application's own limit")
                    .isGreaterThanOrEqualTo(400);
            assertThat(app.http.chunkedForm("/size", "a=" + "x".repeat(110_000)).body())
                    .contains("at most 102400 bytes");
            try (Socket announced = open(app, "POST /size", JSON, "Content-Length: 200000")) {
                assertThat(new String(announced.getInputStream().readNBytes(12), UTF_8))
                        .isEqualTo("HTTP/1.1 413");
            }

            app.bean(Bodies.class).received.set(0);
            try (Socket unfinished = open(app, "POST /size", "Content-Length: 200000")) {
                unfinished.getOutputStream().write("x".repeat(1000).getBytes(UTF_8));
                await().until(() -> app.bean(Bodies.class).received.get() == 1000);
            }
        }
    }

    @RestController
    static class Streams {

        final AtomicInteger running = new AtomicInteger();

        @GetMapping(path = "/stream", produces = "text/event-stream")
        Flux<String> stream(Costs costs) {
            return Flux.interval(Duration.ofMillis(5))
                    .onBackpressureDrop()
                    .map(tick -> "word")
                    .doOnNext(word -> costs.report("tokens", 7))
                    .doFirst(running::incrementAndGet);
        }

        @GetMapping("/never")
        Mono<String> never() {
            return Mono.<String>never().doFirst(running::incrementAndGet);
        }

        @GetMapping("/thread")
        String thread() {
            return Thread.currentThread().getName();
        }
    }

    @OnBothStores
    void aClientThatHangsUpFreesItsSlotAndEarnsNoRefund(App.On store) throws IOException {
        try (App app = WEBFLUX.start(store, """
                ratelimit.policies:
                  door: { paths: /**, stage: before-authentication, limits.slots.concurrent: 500 }
                  p:
                    paths: /**
                    units.tokens.cost: 100
                    limits:
                      slots: { concurrent: 1 }
                      calls: { rate: 10k/h, refund-on: 5xx }
                      tokens: { rate: 1000k/h, unit: tokens }
                """, Streams.class)) {
            try (Socket stream = open(app, "GET /stream")) {
                assertThat(stream.getInputStream().read()).isEqualTo('H');
                assertThat(app.http.get("/thread").status()).isEqualTo(429);
            }
            await().until(() -> app.used("p", "slots") == 0);
            assertThat(app.used("p", "tokens")).isEqualTo(7);

            Socket unanswered = open(app, "GET /never");
            await().until(() -> app.bean(Streams.class).running.get() == 2);
            unanswered.close();
            await().until(() -> app.used("p", "slots") == 0);
            assertThat(app.used("p", "calls")).isEqualTo(2);

            assertThat(Stream.generate(() -> app.http.get("/thread").body()).limit(50))
                    .as("each finds the slot free, and stays on an event loop")
                    .allMatch(thread -> thread.contains("-http-"));

            for (int i = 0; i < 300; i++) {
                open(app, "GET /never").close();
            }
            await().during(Duration.ofMillis(300)).until(() -> app.used("p", "slots") + app.used("door", "slots") == 0);
        }
    }

    @OnBothStores
    void aWaiterThatHangsUpSpendsNothingAndTheNextIsServed(App.On store) throws IOException {
        try (App app = WEBFLUX.start(store, """
                ratelimit.policies:
                  door: { paths: /**, stage: before-authentication, limits.slots.concurrent: 9 }
                  p: { paths: /**, max-wait: 25s, limits: { slots.concurrent: 1, calls: 9/h } }
                """, Streams.class)) {
            Socket first = open(app, "GET /never");
            await().until(() -> app.bean(Streams.class).running.get() == 1);
            Socket waiter = open(app, "GET /never");
            await().until(() -> app.used("door", "slots") == 2);
            CompletableFuture<Http.Answer> next = CompletableFuture.supplyAsync(() -> app.http.get("/thread"));
            await().until(() -> app.used("door", "slots") == 3);

            waiter.close();
            await().until(() -> app.used("door", "slots") == 2);
            first.close();

            assertThat(next.join().body()).contains("-http-");
            assertThat(app.used("p", "calls")).isEqualTo(2);
            assertThat(app.bean(Streams.class).running).hasValue(1);
        }
    }

    @RestController
    static class Downloads {

        /** Keeps a request going long after its client has the answer. */
        @Bean
        WebFilter lingering() {
            return (exchange, chain) -> chain.filter(exchange)
                    .then(CallersTest.header(exchange, "Linger") == null ? Mono.empty() : Mono.never());
        }

        @GetMapping("/text")
        String text() {
            return "x".repeat(9) + "$";
        }

        @GetMapping(path = "/lines", produces = "application/x-ndjson")
        Flux<Integer> lines() {
            return Flux.range(0, 10);
        }

        @GetMapping("/file")
        FileSystemResource file(@RequestParam String name) {
            return new FileSystemResource(name);
        }
    }

    @Test
    void everyWayOfWritingCountsItsBytes(@TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("file"), "x".repeat(300));
        try (App app = WEBFLUX.start(
                "ratelimit.policies.p: { paths: /**, limits.l: { rate: 10k/h, unit: response-bytes } }",
                Downloads.class)) {
            assertThat(app.http.get("/text").header("Content-Length")).isEqualTo("10");
            app.http.get("/lines");
            app.http.get("/file?name=" + file);
            app.http.send("HEAD", "/text", "");
            int errorPage = app.http.get("/nothing").body().length();

            await().untilAsserted(() -> assertThat(app.used("p", "l")).isEqualTo(10 + 20 + 300 + errorPage));
        }
    }

    @OnBothStores
    void aSlotIsFreeBeforeItsClientHasTheWholeAnswer(App.On store, @TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("file"), "x".repeat(99_999) + "$");
        try (App app =
                WEBFLUX.start(store, "ratelimit.policies.p: { paths: /**, limits.l.concurrent: 1 }", Downloads.class)) {
            for (String path : List.of("/text", "/file?name=" + file)) {
                try (Socket client = open(app, "GET " + path, "Linger: yes")) {
                    assertThat(new Scanner(client.getInputStream(), UTF_8).findWithinHorizon("\\$", 0))
                            .isNotNull();
                    assertThat(app.used("p", "l")).as(path).isZero();
                }
            }
        }
    }

    @RestControllerAdvice
    static class Advice {

        @ExceptionHandler
        ResponseEntity<String> refused(RateLimitExceededException exceeded, Locale locale, ServerWebExchange exchange) {
            if (exchange.getRequest().getQueryParams().containsKey("pass")) {
                throw exceeded;
            }
            return ResponseEntity.status(420)
                    .body(locale + " " + exceeded.retryAfter().orElseThrow());
        }
    }

    @Test
    void aRefusalCanGoThroughTheAdviceInTheRequestsLanguage() {
        try (App app = WEBFLUX.start(
                "ratelimit.policies.p: { paths: /**, response.body: exception, limits.l: 1/min }",
                Anything.class,
                Advice.class)) {
            app.http.get("/x");
            Http.Answer handled = app.http.get("/x", "Accept-Language: de");

            assertThat(handled.budget() + " " + handled.header("Retry-After") + " " + handled.body())
                    .isEqualTo("420 1/0/60 60 de PT1M");
            assertThat(ResponsesTest.json(app.http.get("/x?pass"))).containsEntry("status", 429);
        }
    }

    static class OwnTokens {

        final AtomicInteger resolved = new AtomicInteger();

        @Bean
        WebFilter tokens() {
            return (exchange, chain) -> switch (String.valueOf(CallersTest.header(exchange, "Token"))) {
                case "status" -> Mono.error(new ResponseStatusException(HttpStatus.UNAUTHORIZED));
                case "own" -> Mono.error(new SecurityException());
                case "silent" -> Mono.fromRunnable(() -> exchange.getResponse().setRawStatusCode(401));
                default -> chain.filter(exchange);
            };
        }

        @Bean
        @Order(-2)
        WebExceptionHandler errors() {
            return (exchange, failure) -> failure instanceof SecurityException
                            && exchange.getResponse().setRawStatusCode(401)
                    ? exchange.getResponse()
                            .writeWith(Flux.just(
                                    exchange.getResponse().bufferFactory().wrap("no".getBytes(UTF_8))))
                    : Mono.error(failure);
        }

        @Bean
        ReactiveCallerResolver accounts() {
            return exchange -> Mono.fromRunnable(resolved::incrementAndGet);
        }
    }

    @Test
    void a401CountsWhoeverWritesItAndNoResolverIsAskedBeforeAuthentication() {
        try (App app = WEBFLUX.start(
                "ratelimit.policies.p: { paths: /**, limits.l: 9/min, failed-authentications: 3/min }",
                Anything.class,
                OwnTokens.class)) {
            List<String> tokens = List.of("Token: status", "Token: own", "Token: silent");

            assertThat(tokens).allMatch(token -> app.http.get("/x", token).status() == 401);
            assertThat(tokens)
                    .allSatisfy(token -> assertThat(ResponsesTest.json(app.http.get("/x", token)))
                            .containsEntry("title", "Too Many Requests"));
            assertThat(app.http.get("/x").budget()).isEqualTo("200 9/8/60");
            assertThat(app.bean(OwnTokens.class).resolved).hasValue(1);
        }
    }

    @Test
    void filtersInAHandlerThatWasBuiltByHandStillLimitAndSettle() {
        try (App app = WEBFLUX.start(
                "ratelimit.policies.p: { paths: /**, limits: { l: 2/min, slots.concurrent: 1 }, failed-authentications: 1/min }",
                Anything.class,
                OwnTokens.class)) {
            WebTestClient client = WebTestClient.bindToWebHandler(app.bean(DispatcherHandler.class))
                    .webFilter(app.context
                            .getBeanProvider(WebFilter.class)
                            .orderedStream()
                            .toArray(WebFilter[]::new))
                    .build();

            assertThat(Stream.of("good", "good", "good", "silent", "silent")
                            .map(token -> client.get()
                                    .uri("/x")
                                    .header("Token", token)
                                    .exchange()
                                    .returnResult(String.class)
                                    .getStatus()
                                    .value()))
                    .containsExactly(200, 200, 429, 401, 429);
        }
    }

    static class Sessions {

        @Bean
        SecurityWebFilterChain site(ServerHttpSecurity http) {
            return http.authorizeExchange(it -> it.anyExchange().hasRole("ADMIN"))
                    .exceptionHandling(it -> it.accessDeniedHandler((exchange, denied) ->
                            Mono.fromRunnable(() -> exchange.getResponse().setRawStatusCode(403))))
                    .csrf(csrf -> csrf.disable())
                    .formLogin(Customizer.withDefaults())
                    .build();
        }
    }

    @Test
    void aForbiddenCallerWithASessionSpends() {
        try (App app = WEBFLUX.start(
                "ratelimit.policies.p: { paths: /x, limits.l: 1/min }",
                App.Secured.class,
                SignInTest.Passwords.class,
                Sessions.class,
                Anything.class)) {
            assertThat(Stream.of("ann", "bob", "ann")
                            .map(name -> app.http
                                    .form("/login", "password=right&username=" + name)
                                    .header("Set-Cookie"))
                            .map(cookie -> app.http
                                    .get("/x", "Cookie: " + cookie.split(";", -1)[0])
                                    .budget()))
                    .containsExactly("403 1/0/60", "403 1/0/60", "429 1/0/60");
        }
    }

    @EnableWebFluxSecurity
    @Configuration(proxyBeanMethods = false)
    static class DefaultSecurity {}

    @Test
    void securitysDefaultChainIsGuardedToo() {
        try (App app = WEBFLUX.start(
                Manual.yaml("recipes.md", "sign-in"),
                DefaultSecurity.class,
                SignInTest.Passwords.class,
                Anything.class)) {
            assertThat(app.http.statuses(6, "/x", SignInTest.basic("ann:right")))
                    .containsOnly(200);
            assertThat(app.http.statuses(6, "/x", SignInTest.basic("ann:wrong")))
                    .containsExactly(401, 401, 401, 401, 401, 429);
        }
    }

    static class Echo {
        @Bean
        SimpleUrlHandlerMapping sockets() {
            WebSocketHandler echo = session ->
                    session.send(session.receive().map(message -> session.textMessage(message.getPayloadAsText())));
            return new SimpleUrlHandlerMapping(Map.of("/socket", echo), -1);
        }
    }

    @Test
    void aWebSocketsHandshakeIsOneRequest() {
        try (App app = WEBFLUX.start(
                App.On.REDIS,
                "ratelimit.policies.p: { paths: /socket, limits: { l: { rate: 9/h, key: 'param:room' }, slots.concurrent: 1 } }",
                Echo.class)) {
            Queue<String> heard = new ConcurrentLinkedQueue<>();
            WebSocket socket = HttpClient.newHttpClient()
                    .newWebSocketBuilder()
                    .buildAsync(URI.create("ws://127.0.0.1:" + app.http.port() + "/socket"), new WebSocket.Listener() {
                        @Override
                        public CompletionStage<?> onText(WebSocket from, CharSequence text, boolean last) {
                            heard.add(text.toString());
                            return null;
                        }
                    })
                    .join();
            socket.sendText("hello", true).join();
            await().until(() -> heard.contains("hello"));
            assertThat(app.used("p", "l")).isOne();

            await().until(() -> app.used("p", "slots") == 0);
            socket.abort();
        }
    }

    @Test
    void actuatorsOwnPortIsNotLimited() {
        try (App app = WEBFLUX.start("""
                management.server: { port: 0, address: 127.0.0.1 }
                ratelimit.policies.p: { paths: /**, limits.l: 0/min }
                """, Anything.class)) {
            Http management =
                    new Http(app.context.getEnvironment().getProperty("local.management.port", Integer.class));

            assertThat(management.get("/actuator/health").budget()).isEqualTo("200 -/-/-");
            assertThat(app.http.get("/x").status()).isEqualTo(429);
        }
    }

    @Test
    void onTomcatTooTheTrustedProxiesAloneDecide() {
        try (App app = WEBFLUX.start("""
                spring.main.cloud-platform: kubernetes
                ratelimit: { trusted-proxies: 127.0.0.1, policies.p: { paths: /**, limits.l: 1/min } }
                """, Anything.class, App.OnTomcat.class)) {
            assertThat(Stream.of("203.0.113.1, 192.168.7.7", "203.0.113.2, 192.168.7.7", "192.168.7.8")
                            .map(hops -> app.http
                                    .get("/x", "X-Forwarded-For: " + hops)
                                    .status()))
                    .containsExactly(200, 429, 200);
        }
    }

    static class ForServlets {

        @Bean
        CallerResolver accounts() {
            return request -> null;
        }
    }

    @Test
    void mistakesAreNamedAtStartUp(CapturedOutput log) {
        assertThatThrownBy(() -> WEBFLUX.start("", ForServlets.class).close())
                .hasMessageContaining("Make it a ReactiveCallerResolver");
        WEBFLUX.start("ratelimit.policies.p: { paths: [/text, /txet], limits.l: 1/min }", Downloads.class)
                .close();
        assertThat(log.getOut()).containsOnlyOnce("matches no route").contains("/txet matches no route");
    }

    /** Sends a request's head, and leaves the rest to the test. */
    private static Socket open(App app, String request, String... headers) throws IOException {
        Socket socket = new Socket(InetAddress.getLoopbackAddress(), app.http.port());
        socket.setSoTimeout(30_000);
        String head = Stream.of(headers).map(line -> line + "\r\n").collect(joining());
        socket.getOutputStream().write((request + " HTTP/1.1\r\nHost: localhost\r\n" + head + "\r\n").getBytes(UTF_8));
        return socket;
    }
}
