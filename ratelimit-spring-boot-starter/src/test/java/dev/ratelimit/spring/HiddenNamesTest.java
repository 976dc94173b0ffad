package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;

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
}
