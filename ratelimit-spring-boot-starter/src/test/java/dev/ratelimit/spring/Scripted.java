package dev.ratelimit.spring;

import dev.ratelimit.Caller;
import dev.ratelimit.QuotaEvent;
import java.time.Duration;
import java.time.ZonedDateTime;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.UnaryOperator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.event.EventListener;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Handlers that do what the query says, on either web stack, for the caller that the headers name. */
@RestController
class Scripted {

    /** A request with {@code ?hold}, which ends when the test says so. */
    record Held(Costs costs, CompletableFuture<String> answer) {}

    final BlockingQueue<Held> held = new LinkedBlockingQueue<>();
    final List<Object> events = new CopyOnWriteArrayList<>();

    /** The headers Account, Plan and Anchor. */
    static Caller caller(UnaryOperator<String> headers) {
        if (headers.apply("Account") == null) {
            return null;
        }
        Caller account = Caller.of("account", headers.apply("Account")).withPlan(headers.apply("Plan"));
        String anchor = headers.apply("Anchor");
        return anchor == null ? account : account.withBillingAnchor(ZonedDateTime.parse(anchor));
    }

    @Bean
    @App.Mvc
    CallerResolver accounts() {
        return request -> caller(request::getHeader);
    }

    @Bean
    @App.WebFlux
    ReactiveCallerResolver reactiveAccounts() {
        return exchange -> Mono.justOrEmpty(caller(exchange.getRequest().getHeaders()::getFirst));
    }

    @EventListener({QuotaEvent.class, ShadowRefusalEvent.class})
    void hear(Object event) {
        events.add(event);
    }

    @RequestMapping({
        "/rate_limit",
        "/v1/{a}",
        "/v1/payments/{id}",
        "/v1/payments/{id}/capture",
        "/v1/r1/{a}",
        "/v1/r2/{a}",
        "/v1/r3/{a}",
        "/api/channels/{id}/messages",
        "/api/channels/{id}/pins",
        "/api/guilds/{id}/emojis",
        "/api/interactions/{id}",
        "/api/me",
        "/v2/users/{userId}",
        "/v2/users/{userId}/meetings",
        "/v2/report/daily",
        "/v2/metrics/meetings"
    })
    ResponseEntity<String> answer(@RequestParam Map<String, String> script, Costs costs) {
        if (script.containsKey("report")) {
            costs.report("tokens", Long.parseLong(script.get("report")));
        }
        if (script.containsKey("throw")) {
            throw new IllegalStateException("as the test asked");
        }
        ResponseEntity.BodyBuilder response =
                ResponseEntity.status(Integer.parseInt(script.getOrDefault("status", "200")));
        if (script.containsKey("used")) {
            response.header("X-Used", script.get("used"));
        }
        return response.header("Content-Type", "text/plain;charset=UTF-8")
                .body("é".repeat(Integer.parseInt(script.getOrDefault("letters", "1"))));
    }

    @RequestMapping(
            path = {"/v1/{a}", "/v1/r1/{a}", "/v1/r2/{a}", "/v1/r3/{a}", "/v2/users/{userId}"},
            params = "hold")
    CompletableFuture<String> hold(Costs costs) {
        Held request = new Held(costs, new CompletableFuture<>());
        held.add(request);
        return request.answer();
    }

    @GetMapping("/v1/soon")
    Mono<String> soon() {
        return Mono.just("done").delayElement(Duration.ofMillis(1));
    }

    /** Each event is a token. The stream ends after some, fails after some, or goes on until the client leaves. */
    @GetMapping(path = "/v1/stream", produces = "text/event-stream")
    Flux<String> stream(
            @RequestParam(defaultValue = "100000") int events,
            @RequestParam(defaultValue = "false") boolean fails,
            Costs costs) {
        return Flux.interval(Duration.ofMillis(10))
                .onBackpressureDrop()
                .take(events)
                .doOnNext(tick -> costs.add("tokens", 1))
                .map(tick -> "word")
                .concatWith(
                        fails
                                ? Mono.delay(Duration.ofMillis(300))
                                        .then(Mono.error(new IllegalStateException("as the test asked")))
                                : Mono.empty());
    }
}
