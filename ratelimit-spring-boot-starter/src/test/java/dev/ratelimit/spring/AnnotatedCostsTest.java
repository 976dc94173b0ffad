package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Mono;

/** Units, slots and combined keys, from the annotation. */
class AnnotatedCostsTest extends ScriptedApi {

    @RestController
    static class Inline {

        @Autowired
        Scripted scripted;

        @RateLimited(
                rate = "1000/min",
                unit = "tokens",
                costFrom = "param:max",
                cost = 100,
                finalCost = "response-header:X-Used")
        @GetMapping("/inline/tokens")
        ResponseEntity<String> tokens(@RequestParam Map<String, String> script, Costs costs) {
            return scripted.answer(script, costs);
        }

        @RateLimited(concurrent = 1)
        @RateLimited(rate = "10/min")
        @GetMapping("/inline/slots")
        CompletableFuture<String> slots(Costs costs) {
            return scripted.hold(costs);
        }

        @RateLimited(concurrent = 1)
        @GetMapping("/inline/slow")
        Mono<String> slow() {
            return Mono.<String>never().timeout(Duration.ofMillis(100));
        }

        @RateLimited(rate = "1/min", key = "[caller, path:id, param:model]")
        @GetMapping("/inline/keys/{id}")
        void keys() {}

        @RateLimited(rate = "10/min")
        @GetMapping("/inline/generous")
        void generous() {}

        @GetMapping("/inline/plain")
        void plain() {}

        @RateLimited(rate = "5000/min", unit = "milliseconds", shadow = true)
        @GetMapping("/inline/timed")
        CompletableFuture<String> timed(Costs costs) {
            return scripted.hold(costs);
        }

        @RateLimited(value = "chat", unit = "tokens", cost = 400)
        @GetMapping("/inline/named")
        ResponseEntity<String> named(@RequestParam Map<String, String> script, Costs costs) {
            return scripted.answer(script, costs);
        }
    }

    @Override
    App start(String settings) {
        return start(settings + """
                ratelimit.policies:
                  default: { paths: /inline/**, fallback: true, limits.l: 3/min }
                  chat:
                    units.tokens.cost: 10
                    limits: { calls: 100/min, tokens: { rate: 1000/min, unit: tokens } }
                """, Scripted.class, Inline.class);
    }

    @Test
    void anInlineLimitReservesAndSettles() {
        assertThat(send("GET /inline/tokens?max=600&report=20").budget()).isEqualTo("200 1000/400/60");
        awaitUsed("inline.tokens", "tokens-per-minute", 20);
        assertThat(send("GET /inline/tokens?used=5").budget()).isEqualTo("200 1000/880/60");
        awaitUsed("inline.tokens", "tokens-per-minute", 25);
        assertThat(Stream.of("lots", "976", "975")
                        .map(max -> send("GET /inline/tokens?max=" + max).status()))
                .containsExactly(400, 429, 200);
    }

    @Test
    void anInlineSlotIsInOneDecisionWithTheRate() {
        Call first = hold("GET /inline/slots");

        assertThat(summary(send("GET /inline/slots"), "Retry-After")).isEqualTo("429 1");

        first.finish();
        awaitUsed("inline.slots", "concurrent", 0);
        assertThat(hold("GET /inline/slots").finish().budget()).isEqualTo("200 10/8/60");
    }

    @Test
    void aHandlerThatTimesOutFreesItsSlot() {
        assertThat(send("GET /inline/slow").status()).isEqualTo(500);

        awaitUsed("inline.slow", "concurrent", 0);
    }

    @Test
    void anInlineKeyMayBeACombination() {
        assertThat(Stream.of("a?model=x", "a?model=y", "b?model=x", "a?model=x")
                        .map(rest -> send("GET /inline/keys/" + rest).status()))
                .containsExactly(200, 200, 200, 429);
    }

    @Test
    void anAnnotationTakesThePlaceOfAFallback() {
        assertThat(admitted(12, "GET /inline/generous")).isEqualTo(10);
        assertThat(admitted(5, "GET /inline/plain")).isEqualTo(3);
    }

    @Test
    void aShadowLimitMeasuresTimeBesideTheFallback() {
        Call slow = hold("GET /inline/timed");
        app.clock.advance(6_000);
        slow.finish();
        awaitUsed("inline.timed", "milliseconds-per-minute-shadow", 6_000);

        assertThat(hold("GET /inline/timed").finish().budget()).isEqualTo("200 3/1/54");
        assertThat(handlers.events).hasSize(1);
    }

    @Test
    void anAnnotationReplacesTheCostOfOneUnitOfANamedPolicy() {
        send("GET /inline/named");
        send("GET /inline/named?report=7");

        awaitUsed("chat", "tokens", 407);
        awaitUsed("chat", "calls", 2);
    }
}
