package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** Spring reads a login from any format whose library the application has. */
class HiddenNamesTest {

    @RestController
    static class Login {
        @PostMapping("/login")
        ResponseEntity<Void> login() {
            return ResponseEntity.status(401).build();
        }
    }

    @Test
    void guessesInAFormatThatWeCannotReadShareOneCount() {
        try (App app =
                App.start(Manual.yaml("recipes.md", "sign-in") + "ratelimit.trusted-proxies: 127.0.0.1", Login.class)) {
            List<String> formats = List.of(
                    "Content-Type: application/yaml",
                    "Content-Type: text/xml; charset=UTF-8",
                    "Content-Encoding: gzip");

            assertThat(IntStream.range(0, 7)
                            .map(i -> app.http
                                    .send(
                                            "POST",
                                            "/login?username=decoy" + i,
                                            "username: ann",
                                            formats.get(i % 3),
                                            "X-Forwarded-For: 203.0.113." + i)
                                    .status()))
                    .containsExactly(401, 401, 401, 401, 401, 429, 429);
            assertThat(app.http.form("/login", "username=hidden").status()).isEqualTo(401);
        }
    }

    @OnBothStacks
    void soDoThoseInABodyThatHttp2DoesNotAnnounce(App.Stack stack) throws Exception {
        String settings = "ratelimit.trusted-proxies: 127.0.0.1\nserver.http2.enabled: true";
        try (App app = stack.start(Manual.yaml("recipes.md", "sign-in") + settings, Login.class)) {
            HttpClient client = HttpClient.newHttpClient();
            URI login = URI.create("http://127.0.0.1:" + app.http.port() + "/login");
            // A request with no body upgrades the connection.
            client.send(HttpRequest.newBuilder(login.resolve("/")).build(), BodyHandlers.discarding());
            List<String> answers = new ArrayList<>();

            for (int i = 0; i < 6; i++) {
                HttpResponse<Void> answer = client.send(
                        HttpRequest.newBuilder(login)
                                .headers("Content-Type", "text/xml", "X-Forwarded-For", "203.0.113." + i)
                                .POST(BodyPublishers.fromPublisher(BodyPublishers.ofString("<username>ann</username>")))
                                .build(),
                        BodyHandlers.discarding());
                answers.add(answer.version() + " " + answer.statusCode());
            }

            assertThat(answers.subList(0, 5)).containsOnly("HTTP_2 401");
            assertThat(answers.get(5)).isEqualTo("HTTP_2 429");
        }
    }
}
