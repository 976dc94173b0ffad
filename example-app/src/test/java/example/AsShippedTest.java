package example;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.fixtures.Http;
import dev.ratelimit.fixtures.Race;
import dev.ratelimit.fixtures.RedisProcess;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import org.apache.hc.client5.http.classic.methods.HttpPost;
import org.apache.hc.client5.http.impl.DefaultHttpRequestRetryStrategy;
import org.apache.hc.client5.http.impl.classic.CloseableHttpClient;
import org.apache.hc.client5.http.impl.classic.HttpClients;
import org.apache.hc.core5.http.HttpResponse;
import org.apache.hc.core5.util.TimeValue;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The example with its own settings, on the real clock and a real Redis. */
class AsShippedTest {

    private static final String KEY = "Authorization: Bearer key.luigi.web";

    @AutoClose
    private final RedisProcess redis = RedisProcess.start();

    @AutoClose
    private final Instances app = Instances.asShipped(
            "--ratelimit.store=redis",
            "--spring.data.redis.host=127.0.0.1",
            "--spring.data.redis.port=" + redis.port(),
            "--ratelimit.redis.timeout=5s");

    /** With {@code -Dbacklog=250} this is the whole backlog of the booking API's documentation. */
    @Test
    void aClientThatObeysRetryAfterGetsABacklogThroughWithNoRetryRefused() throws IOException {
        int backlog = Integer.getInteger("backlog", 25);
        List<Integer> seen = new ArrayList<>();
        List<Integer> results = new ArrayList<>();
        long start = System.nanoTime();
        // One retry: a second refusal would be the result. The client's own interval is far too long to be the one
        // used.
        try (CloseableHttpClient client = HttpClients.custom()
                .setRetryStrategy(new DefaultHttpRequestRetryStrategy(1, TimeValue.ofMinutes(1)))
                .addResponseInterceptorLast((response, entity, context) -> seen.add(response.getCode()))
                .build()) {
            for (int i = 0; i < backlog; i++) {
                HttpPost write = new HttpPost("http://127.0.0.1:" + app.http().port() + "/booking/reservations");
                write.addHeader("Authorization", "Bearer key.luigi.sync");
                results.add(client.execute(write, HttpResponse::getCode));
            }
        }
        double seconds = (System.nanoTime() - start) / 1e9;

        System.out.printf("%d writes in %.1f s, with %d refusals%n", backlog, seconds, seen.size() - backlog);
        assertThat(results).hasSize(backlog).containsOnly(201);
        assertThat(seconds).isBetween(backlog - 20.01, backlog + 20.0);
    }

    @Test
    void duringAnOutageNoResponseHasMadeUpFigures() {
        assertThat(app.http().send("POST", "/booking/reservations", "", KEY).budget())
                .isEqualTo("201 20/19/1/write");

        redis.kill();

        List<Http.Answer> answers = Race.run(16, 80, i -> app.http().send("POST", "/booking/reservations", "", KEY));
        assertThat(answers).extracting(Http.Answer::budget).containsOnly("201 -/-/-", "429 -/-/-");
        assertThat(answers)
                .filteredOn(answer -> answer.status() == 429)
                .extracting(answer -> answer.header("Retry-After"))
                .containsOnly("1");
        assertThat(app.http()
                        .get("/rates/quota", "Authorization: Bearer pro.acme")
                        .body())
                .isEqualTo("{\"plan\":\"pro\",\"limit\":50000,\"used\":null,\"remaining\":null,\"resets_at\":null}");
        assertThat(app.http().get("/actuator/health").status()).isEqualTo(200);
    }

    @Test
    void theHomePageTheApiDescriptionAndTheMetricsNeedNoCredentials() {
        app.http().get("/booking/reservations", KEY);

        assertThat(app.http().get("/").body()).contains("five APIs to try");
        assertThat(app.http().get("/v3/api-docs").body())
                .contains("**Rate limits**", "RateLimit-Resource", "X-RateLimit-Reset");
        assertThat(app.http().get("/actuator/prometheus").body())
                .contains(
                        "ratelimit_decisions_total{limit=\"read\",outcome=\"admitted\",policy=\"booking\"} 1.0",
                        "ratelimit_store_outage 0.0")
                .doesNotContain("luigi");
    }

    @Test
    void theConsoleIsForThisMachineAlone() throws IOException {
        assertThat(consoleStatus("127.0.0.1", "Host: localhost")).isEqualTo("200");
        assertThat(consoleStatus("127.0.0.1", "Host: rebound.test")).isEqualTo("403");
        assertThat(consoleStatus("127.0.0.1", "Host: localhost\r\nX-Forwarded-For: 192.0.2.1"))
                .isEqualTo("403");
        assertThat(consoleStatus("127.0.0.2", "Host: localhost")).isEqualTo("403");
    }

    private String consoleStatus(String from, String headers) throws IOException {
        try (Socket socket = new Socket("127.0.0.1", app.http().port(), InetAddress.getByName(from), 0)) {
            socket.getOutputStream()
                    .write(("GET /actuator/ratelimit/console HTTP/1.0\r\n" + headers + "\r\n\r\n").getBytes(UTF_8));
            return new String(socket.getInputStream().readAllBytes(), UTF_8).substring(9, 12);
        }
    }
}
