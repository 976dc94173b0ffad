package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

/** Who the client is, behind proxies and containers that have their own opinion. */
@ExtendWith(OutputCaptureExtension.class)
class ClientAddressTest {

    private static final String TWO = "ratelimit.policies.p: { paths: /**, limits.l: 2/min }\n";
    private static final String TRUSTED = TWO + "ratelimit.trusted-proxies: 127.0.0.1\n";

    @ParameterizedTest
    @CsvSource({
        "MVC, 'spring.main.cloud-platform: kubernetes'",
        "MVC, 'server.forward-headers-strategy: native'",
        "MVC, 'server.forward-headers-strategy: framework'",
        "WEBFLUX, 'spring.main.cloud-platform: kubernetes'",
        "WEBFLUX, 'server.forward-headers-strategy: native'",
        "WEBFLUX, 'server.forward-headers-strategy: framework'"
    })
    void theTrustedProxiesAloneDecide(App.Stack stack, String platform) {
        try (App app = stack.start(TRUSTED + "ratelimit.exempt.addresses: 10.20.0.0/16\n" + platform, Anything.class)) {
            assertThat(statuses(
                            app,
                            "X-Forwarded-For",
                            "203.0.113.1, 192.168.7.7",
                            "203.0.113.2, 192.168.7.7",
                            "10.20.0.1, 192.168.7.7",
                            "192.168.7.8"))
                    .containsExactly(200, 200, 429, 200);
            assertThat(app.http.get("/x", "X-Forwarded-For: 10.20.0.1").budget())
                    .isEqualTo("200 -/-/-");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "MVC, ''",
        "MVC, 'spring.main.cloud-platform: kubernetes'",
        "MVC, 'ratelimit.trusted-proxies: 192.0.2.1\nspring.main.cloud-platform: kubernetes'",
        "WEBFLUX, ''",
        "WEBFLUX, 'spring.main.cloud-platform: kubernetes'",
        "WEBFLUX, 'ratelimit.trusted-proxies: 192.0.2.1\nspring.main.cloud-platform: kubernetes'"
    })
    void noHeaderFromAnUntrustedHopEarnsAnExemption(App.Stack stack, String settings) {
        try (App app = stack.start(
                "ratelimit.policies.p: { paths: /**, limits.l: 0/min, exempt.addresses: [10.20.0.0/16, 127.0.0.1] }\n"
                        + settings,
                Anything.class)) {
            assertThat(Stream.of(
                                    "X-Forwarded-For: 10.20.0.1",
                                    "X-Forwarded-For: 127.0.0.1",
                                    "Forwarded: for=10.20.0.1",
                                    "CF-Connecting-IP: 203.0.113.1",
                                    "X-Real-IP: 203.0.113.1")
                            .map(header -> app.http.get("/x", header).status()))
                    .containsOnly(429);
            assertThat(app.http.get("/x").status()).isEqualTo(200);
        }
    }

    @OnBothStacks
    void oneHeaderIsBelievedAndAnotherIsLoggedOnce(App.Stack stack, CapturedOutput log) {
        try (App app = stack.start(TRUSTED, Anything.class)) {
            app.http.get("/x", "X-Forwarded-For: 203.0.113.9", "X-Real-IP: 203.0.113.9");
            assertThat(log.getOut()).doesNotContain("client-address-header");
            assertThat(statuses(app, "CF-Connecting-IP", "203.0.113.1", "203.0.113.2", "203.0.113.3"))
                    .containsExactly(200, 200, 429);
            await().untilAsserted(() ->
                    assertThat(log.getOut()).containsOnlyOnce("set ratelimit.client-address-header: CF-Connecting-IP"));
        }
        try (App app = stack.start(TRUSTED + "ratelimit.client-address-header: cf-connecting-ip", Anything.class)) {
            assertThat(IntStream.range(0, 3)
                            .map(i -> app.http
                                    .get("/x", "CF-Connecting-IP: 203.0.113.1", "X-Forwarded-For: 192.0.2." + i)
                                    .status()))
                    .containsExactly(200, 200, 429);
            assertThat(statuses(app, "CF-Connecting-IP", "203.0.113.2")).containsExactly(200);
        }
    }

    @OnBothStacks
    void forwardedIsReadFromTheRight(App.Stack stack) {
        try (App app = stack.start(TRUSTED + "ratelimit.client-address-header: Forwarded", Anything.class)) {
            assertThat(statuses(
                            app,
                            "Forwarded",
                            "for=192.0.2.1, For=\"[2001:db8::1]:4711\";proto=https",
                            "for=\"192.0.2.2, proto=http;for=\"[2001:db8::2]\", for=127.0.0.1",
                            "by=x; for=\"[2001:db8::3]\"",
                            "for=203.0.113.7"))
                    .containsExactly(200, 200, 429, 200);
        }
    }

    private static Stream<Integer> statuses(App app, String header, String... values) {
        return Stream.of(values)
                .map(value -> app.http.get("/x", header + ": " + value).status());
    }
}
