package dev.ratelimit.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.Claim;
import dev.ratelimit.Decision;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.Http;
import dev.ratelimit.fixtures.Race;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.env.OriginTrackedMapPropertySource;
import org.springframework.core.env.MapPropertySource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * Runs its subclass's tests on each web stack and store, against {@link Scripted}. They share one application, and each test loads
 * its own policies and has an account and an address of its own.
 */
@ParameterizedClass
@CsvSource({"MVC, MEMORY", "MVC, REDIS", "WEBFLUX, MEMORY", "WEBFLUX, REDIS"})
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class ScriptedApi {

    private static final String SETTINGS = """
            ratelimit.trusted-proxies: 127.0.0.1
            ratelimit.exempt.addresses: 10.9.9.9
            springdoc.api-docs.enabled: true
            springdoc.cache.disabled: true
            management.endpoints.web.exposure.include: ratelimit, metrics
            management.endpoint.ratelimit.access: unrestricted
            """;

    @Parameter(0)
    App.Stack stack;

    @Parameter(1)
    App.On store;

    App app;
    Scripted handlers;
    String account;
    String plan;
    String address;

    private final ExecutorService clients = Executors.newCachedThreadPool();
    private final List<Call> calls = new ArrayList<>();
    private int tests;

    /** A request that is in its handler. */
    record Call(Scripted.Held held, CompletableFuture<Http.Answer> response) {

        Http.Answer finish() {
            held.answer().complete("done");
            return response.join();
        }
    }

    /** Further settings and controllers, for the whole class. */
    App start(String settings) {
        return start(settings, Scripted.class);
    }

    final App start(String settings, Class<?>... classes) {
        return stack.start(store, settings, classes);
    }

    @BeforeParameterizedClassInvocation(injectArguments = false)
    void startApplication() {
        app = start(SETTINGS);
        handlers = app.bean(Scripted.class);
    }

    @AfterParameterizedClassInvocation(injectArguments = false)
    void stopApplication() {
        app.close();
    }

    @AfterAll
    void stopClients() {
        clients.shutdownNow();
    }

    @BeforeEach
    void becomeSomeoneNew() {
        app.clock.set("2027-01-15T10:00:07.250Z");
        account = UUID.randomUUID().toString();
        plan = null;
        address = "10.0.0." + ++tests;
        handlers.events.clear();
    }

    @AfterEach
    void finishCalls() {
        calls.forEach(call -> call.held().answer().complete("done"));
        calls.forEach(call -> call.response().exceptionally(failure -> null).join());
        calls.clear();
    }

    /** Puts a document in the place of the last one, as a refreshed configuration would. */
    void load(String yaml) {
        app.context
                .getEnvironment()
                .getPropertySources()
                .addFirst(new OriginTrackedMapPropertySource(
                        "policies", ((MapPropertySource) App.load(yaml).get(0)).getSource()));
        app.bean(Policies.class).reload();
    }

    /** Loads the policy "api", on all of /v1. */
    void policy(String yaml) {
        load("ratelimit.policies.api:\n  paths: /v1/**\n" + yaml.indent(2));
    }

    /** Sends a request such as "GET /v1/a", with the account's headers. */
    Http.Answer send(String request, String... headers) {
        return sendBody(request, "", headers);
    }

    Http.Answer sendBody(String request, String body, String... headers) {
        String[] words = request.split(" ", 2);
        return app.http.send(
                words[0],
                words[1],
                body,
                Stream.concat(identity(), Stream.of(headers)).toArray(String[]::new));
    }

    /** How many of some requests are admitted. */
    long admitted(int count, String request, String... headers) {
        return Race.run(4, count, i -> send(request, headers)).stream()
                .filter(answer -> answer.status() == 200)
                .count();
    }

    /** Sends a request, and waits until it is in its handler. */
    Call hold(String request, String... headers) {
        CompletableFuture<Http.Answer> response = CompletableFuture.supplyAsync(
                () -> send(request + (request.contains("?") ? "&" : "?") + "hold", headers), clients);
        await().pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(2))
                .until(() -> !handlers.held.isEmpty() || response.isDone());
        assertThat(handlers.held).as(() -> "not admitted: " + response.join()).isNotEmpty();
        Call call = new Call(handlers.held.remove(), response);
        calls.add(call);
        return call;
    }

    /** Reads some events of a stream. Closing the socket hangs up. */
    Socket listen(String path, int events) throws IOException {
        Socket socket = new Socket(InetAddress.getLoopbackAddress(), app.http.port());
        socket.setSoTimeout(30_000);
        socket.getOutputStream()
                .write(identity()
                        .collect(joining("\r\n", "GET " + path + " HTTP/1.1\r\nHost: localhost\r\n", "\r\n\r\n"))
                        .getBytes(UTF_8));
        assertThat(new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8))
                        .lines()
                        .filter(line -> line.contains("word"))
                        .limit(events)
                        .count())
                .isEqualTo(events);
        return socket;
    }

    /** The account, or its combination with further parts. */
    Caller caller(Caller... parts) {
        return Caller.combining(
                Stream.concat(Stream.of(Caller.of("account", account).withPlan(plan)), Stream.of(parts))
                        .toList());
    }

    /** Stands in for thousands of requests. */
    void spend(String policy, String limit, Caller caller, long amount) {
        Policy found = app.bean(Policies.class).get(policy);
        Decision decision =
                app.bean(RateLimiter.class).tryAcquire(List.of(Claim.of(found, found.limit(limit), caller, amount)));
        assertThat(decision.admitted()).isTrue();
    }

    /** From the endpoint, which also knows inline policies. */
    long used(String policy, String limit) {
        return json(app.http.get("/actuator/ratelimit/" + policy + "/account/" + account, "X-Forwarded-For: 10.9.9.9"))
                .at("/limits/" + limit + "/used")
                .longValue();
    }

    /** A settlement may come just after the response. */
    void awaitUsed(String policy, String limit, long used) {
        await().pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(10))
                .untilAsserted(() -> assertThat(used(policy, limit)).as(limit).isEqualTo(used));
    }

    /** The status and some headers; "-" marks an absent one. */
    static String summary(Http.Answer answer, String... headers) {
        return Stream.concat(
                        Stream.of(Integer.toString(answer.status())),
                        Stream.of(headers).map(name -> requireNonNullElse(answer.header(name), "-")))
                .collect(joining(" "));
    }

    static JsonNode json(Http.Answer answer) {
        return JsonMapper.shared().readTree(answer.body());
    }

    private Stream<String> identity() {
        return Stream.of("X-Forwarded-For: " + address, "Account: " + account, "Plan: " + plan)
                .filter(header -> !header.endsWith(": null"));
    }
}
