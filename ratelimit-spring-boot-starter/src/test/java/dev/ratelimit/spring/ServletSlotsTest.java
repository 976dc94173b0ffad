package dev.ratelimit.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.core.io.ByteArrayResource;
import org.springframework.core.io.Resource;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.async.DeferredResult;
import org.springframework.web.context.request.async.WebAsyncTask;
import org.springframework.web.servlet.ModelAndView;
import org.springframework.web.servlet.mvc.method.annotation.SseEmitter;
import org.springframework.web.servlet.mvc.method.annotation.StreamingResponseBody;

/** The ways in which only a Spring MVC request ends. None keeps its slot. */
class ServletSlotsTest {

    @RestController
    static class Endings {

        @GetMapping("/deferred")
        DeferredResult<String> deferred() {
            return new DeferredResult<>(50L);
        }

        @GetMapping("/task")
        WebAsyncTask<String> task() {
            return new WebAsyncTask<>(50, () -> new CompletableFuture<String>().get());
        }

        @GetMapping("/emitter")
        SseEmitter emitter() throws IOException {
            SseEmitter events = new SseEmitter(50L);
            events.send("first");
            return events;
        }

        @GetMapping("/download")
        StreamingResponseBody download() {
            return Endings::writeUntilTheClientLeaves;
        }

        @GetMapping("/blocking")
        void blocking(HttpServletResponse response) throws IOException {
            writeUntilTheClientLeaves(response.getOutputStream());
        }

        @GetMapping("/forward")
        ModelAndView forward() {
            return new ModelAndView("forward:/file");
        }

        @GetMapping("/file")
        Resource file() {
            return new ByteArrayResource("0123456789".repeat(2_000).getBytes(UTF_8));
        }

        @GetMapping("/late")
        void reportsAfterTheBody(HttpServletResponse response, Costs costs) throws IOException {
            response.setContentLength(1);
            response.getOutputStream().write('x');
            response.flushBuffer();
            costs.report("tokens", 3);
        }

        final BlockingQueue<CompletableFuture<Void>> waiting = new LinkedBlockingQueue<>();

        @GetMapping("/left")
        SseEmitter answersAClientThatHasLeft() throws IOException {
            CompletableFuture<Void> clientHasLeft = new CompletableFuture<>();
            waiting.add(clientHasLeft);
            clientHasLeft.join();
            SseEmitter events = new SseEmitter(1_000L);
            events.send("first");
            return events;
        }

        @GetMapping("/fatal")
        void fatal() {
            throw new StackOverflowError("as the test asked");
        }

        private static void writeUntilTheClientLeaves(OutputStream out) throws IOException {
            for (int i = 0; i < 1_000_000; i++) {
                out.write(new byte[1024]);
            }
        }
    }

    private static final List<String> PATHS =
            List.of("/deferred", "/task", "/emitter", "/download", "/blocking", "/fatal");

    @OnBothStores
    void timeoutsHangUpsAndErrorsFreeTheSlot(App.On store) throws IOException {
        try (App app = App.start(
                store,
                "ratelimit.policies.p: { paths: /**, limits: { calls: 99/h, slots.concurrent: 9 } }",
                Endings.class)) {
            for (String path : PATHS) {
                try (Socket client = new Socket(InetAddress.getLoopbackAddress(), app.http.port())) {
                    client.setSoTimeout(30_000);
                    client.getOutputStream().write(("GET " + path + " HTTP/1.0\r\n\r\n").getBytes(UTF_8));
                    assertThat(client.getInputStream().read()).isEqualTo('H');
                }
                await().alias(path).until(() -> app.used("p", "slots") == 0);
            }
            assertThat(app.used("p", "calls")).isEqualTo(PATHS.size());
        }
    }

    /** Tomcat then tells of the error, and never of the completion. */
    @Test
    void aClientThatResetsBeforeTheFirstEventFreesItsSlot() throws IOException, InterruptedException {
        try (App app = App.start("ratelimit.policies.p: { paths: /**, limits.slots.concurrent: 999 }", Endings.class)) {
            Endings endings = app.bean(Endings.class);
            for (int i = 0; i < 20; i++) {
                CompletableFuture<Void> clientHasLeft;
                try (Socket client = new Socket(InetAddress.getLoopbackAddress(), app.http.port())) {
                    client.setSoLinger(true, 0);
                    client.getOutputStream().write("GET /left HTTP/1.1\r\nHost: localhost\r\n\r\n".getBytes(UTF_8));
                    clientHasLeft = endings.waiting.poll(30, TimeUnit.SECONDS);
                }
                clientHasLeft.complete(null);
            }

            await().untilAsserted(() -> assertThat(app.used("p", "slots")).isZero());
        }
    }

    @Test
    void aResponseOfKnownLengthArrivesWhole() {
        try (App app = App.start("ratelimit.policies.p: { paths: /**, limits.slots.concurrent: 1 }", Endings.class)) {
            assertThat(Stream.of("/file", "/forward")
                            .map(path -> app.http.get(path).body()))
                    .containsOnly("0123456789".repeat(2_000));
            assertThat(app.http.get("/file", "Range: bytes=3-5").body()).isEqualTo("345");
        }
    }

    @Test
    void aReportThatFollowsTheBodyStillLowersTheReservation() {
        try (App app = App.start(
                "ratelimit.policies.p: { paths: /**, units.tokens.cost: 50, limits.l: { rate: 99/h, unit: tokens } }",
                Endings.class)) {
            app.http.get("/late");

            await().until(() -> app.used("p", "l") == 3);
        }
    }
}
