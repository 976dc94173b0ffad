package consumer;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.spring.Policies;
import dev.ratelimit.spring.test.AutoConfigureRateLimits;
import dev.ratelimit.spring.test.RateLimitTester;
import java.io.InputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.messages.AssistantMessage;
import org.springframework.ai.chat.metadata.ChatResponseMetadata;
import org.springframework.ai.chat.metadata.DefaultUsage;
import org.springframework.ai.chat.model.ChatModel;
import org.springframework.ai.chat.model.ChatResponse;
import org.springframework.ai.chat.model.Generation;
import org.springframework.ai.chat.prompt.Prompt;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import reactor.core.publisher.Flux;

@SpringBootTest(webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT, properties = "server.address=127.0.0.1")
@AutoConfigureRateLimits
class ChatTest {

    @SpringBootConfiguration
    @EnableAutoConfiguration
    @Import(ChatController.class)
    static class Application {

        @Bean
        ChatClient.Builder chatClient() {
            return ChatClient.builder(new FakeModel());
        }
    }

    /** Uses 12 tokens and a tenth of maxTokens. A stream states that in a last part, which has no text. */
    static class FakeModel implements ChatModel {

        @Override
        public ChatResponse call(Prompt prompt) {
            return switch (prompt.getContents()) {
                case "fail" -> throw new IllegalStateException("The model is down");
                case "no usage" -> text("Hello");
                default -> new ChatResponse(text("Hello").getResults(), usage(prompt));
            };
        }

        @Override
        public Flux<ChatResponse> stream(Prompt prompt) {
            return prompt.getContents().equals("endless")
                    ? Flux.interval(Duration.ofMillis(10)).onBackpressureDrop().map(tick -> text("more"))
                    : Flux.just(text("Hel"), text("lo"), new ChatResponse(List.of(), usage(prompt)));
        }

        private static ChatResponse text(String text) {
            return new ChatResponse(List.of(new Generation(new AssistantMessage(text))));
        }

        private static ChatResponseMetadata usage(Prompt prompt) {
            return ChatResponseMetadata.builder()
                    .usage(new DefaultUsage(12, prompt.getOptions().getMaxTokens() / 10))
                    .build();
        }
    }

    @LocalServerPort
    int port;

    @Autowired
    RateLimitTester tester;

    @Autowired
    RateLimiter limiter;

    @Autowired
    Policies policies;

    @BeforeEach
    void forgetUsage() {
        tester.reset();
    }

    @Test
    void aWholeAnswerCostsItsUsage() throws Exception {
        HttpResponse<InputStream> response = ask("/chat", "hi", 4000);

        assertThat(response.headers().firstValue("RateLimit-Remaining")).hasValue("6000");
        assertThat(response.body()).hasContent("Hello");
        awaitSettled(412);
    }

    @Test
    void aStreamCostsTheUsageInItsLastPart() throws Exception {
        assertThat(new String(ask("/chat/stream", "hi", null).body().readAllBytes(), UTF_8))
                .containsSubsequence("data:", "Hel", "data:", "lo");

        awaitSettled(112);
    }

    @Test
    void withNoUsageTheReservationStands() throws Exception {
        ask("/chat", "no usage", 700).body().readAllBytes();

        awaitSettled(700);
    }

    @Test
    void aClientThatLeavesBeforeTheUsagePaysWhatItReserved() throws Exception {
        try (InputStream events = ask("/chat/stream", "endless", 9000).body()) {
            assertThat(events.readNBytes(5)).asString().isEqualTo("data:");
            assertThat(ask("/chat", "hi", 2000).statusCode()).isEqualTo(429);
        }

        awaitSettled(9000);
    }

    @Test
    void aModelThatFailsCostsNothing() throws Exception {
        assertThat(ask("/chat", "fail", 700).statusCode()).isEqualTo(500);

        awaitSettled(0);
    }

    private HttpResponse<InputStream> ask(String path, String text, Integer maxTokens) throws Exception {
        HttpRequest request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofString(
                        "{\"text\": \"%s\", \"maxTokens\": %s}".formatted(text, maxTokens)))
                .build();
        return HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofInputStream());
    }

    private void awaitSettled(long tokens) {
        await().untilAsserted(() -> assertThat(limiter.usage(policies.get("chat"), Caller.of("ip", "127.0.0.1"))
                        .usages())
                .map(usage -> usage.used().orElseThrow())
                .containsExactly(tokens, 0L));
    }
}
