package consumer;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.fixtures.Http;
import dev.ratelimit.spring.RateLimited;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.data.annotation.Id;
import org.springframework.data.map.repository.config.EnableMapRepositories;
import org.springframework.data.repository.CrudRepository;
import org.springframework.data.rest.webmvc.RepositoryRestController;
import org.springframework.http.ResponseEntity;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.web.bind.annotation.GetMapping;

/** Spring projects that answer requests in ways of their own. */
@ExtendWith(OutputCaptureExtension.class)
class FrameworksTest {

    private static final String CLIENT = "--spring.security.oauth2.authorizationserver.client.shop.registration.";

    @EnableAutoConfiguration
    static class AuthorizationServer {}

    @Test
    void anEndpointOfTheAuthorizationServerNeedsTheEarlyStage() {
        for (String path : List.of("/oauth2/token", "/oauth2/introspect", "/oauth2/jwks", "/logout")) {
            assertThatThrownBy(
                            () -> server("--ratelimit.policies.p.paths=" + path).close())
                    .as(path)
                    .hasMessageContainingAll(path, "stage: before-authentication");
        }
        try (ConfigurableApplicationContext app = server(
                "--ratelimit.policies.p.paths=/oauth2/token", "--ratelimit.policies.p.stage=before-authentication")) {
            assertThat(Stream.generate(() -> token(app)).limit(2)).containsExactly(200, 429);
        }
    }

    @Test
    void underAWildcardTheFirstSuchRequestIsAnError(CapturedOutput log) {
        try (ConfigurableApplicationContext app = server("--ratelimit.policies.p.paths=/oauth2/**")) {
            assertThat(Stream.generate(() -> token(app)).limit(2)).containsOnly(200);
            await().untilAsserted(() -> assertThat(log.getOut().lines())
                    .filteredOn(line -> line.contains("did not limit"))
                    .singleElement()
                    .asString()
                    .contains("ERROR"));
        }
    }

    public record Book(@Id String id) {}

    public interface Books extends CrudRepository<Book, String> {}

    @RepositoryRestController
    static class Scanner {
        @RateLimited(rate = "1/h")
        @GetMapping("/books/scan")
        ResponseEntity<Void> scan() {
            return ResponseEntity.ok().build();
        }
    }

    @EnableAutoConfiguration
    @EnableMapRepositories(considerNestedRepositories = true)
    @Import(Scanner.class)
    static class Library {
        @Bean
        SecurityFilterChain open(HttpSecurity http) throws Exception {
            return http.build();
        }
    }

    @Test
    void aRepositoryRestControllerIsLimitedAndItsRepositoryIsNot() {
        try (ConfigurableApplicationContext app = start(Library.class, "--spring.data.rest.base-path=/api")) {
            assertThat(http(app).statuses(2, "/api/books/scan")).containsExactly(200, 429);
            assertThat(http(app).statuses(2, "/api/books")).containsOnly(200);
            assertThat(http(app).statuses(2, "/api/books/other")).containsOnly(404);
        }
    }

    private static int token(ConfigurableApplicationContext app) {
        return http(app)
                .form(
                        "/oauth2/token",
                        "grant_type=client_credentials",
                        "Authorization: Basic " + Base64.getEncoder().encodeToString("shop:secret".getBytes(UTF_8)))
                .status();
    }

    private static ConfigurableApplicationContext server(String... policy) {
        return start(
                AuthorizationServer.class,
                Stream.concat(
                                Stream.of(policy),
                                Stream.of(
                                        "--ratelimit.policies.p.limits.l=1/h",
                                        CLIENT + "client-id=shop",
                                        CLIENT + "client-secret={noop}secret",
                                        CLIENT + "client-authentication-methods=client_secret_basic",
                                        CLIENT + "authorization-grant-types=client_credentials"))
                        .toArray(String[]::new));
    }

    private static ConfigurableApplicationContext start(Class<?> type, String... arguments) {
        return SpringApplication.run(
                type,
                Stream.concat(
                                Stream.of(
                                        "--server.address=127.0.0.1", "--server.port=0", "--server.shutdown=immediate"),
                                Stream.of(arguments))
                        .toArray(String[]::new));
    }

    private static Http http(ConfigurableApplicationContext app) {
        return new Http(app.getEnvironment().getProperty("local.server.port", Integer.class));
    }
}
