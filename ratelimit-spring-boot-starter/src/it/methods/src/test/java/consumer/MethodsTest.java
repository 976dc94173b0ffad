package consumer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.awaitility.Awaitility.await;

import com.jayway.jsonpath.DocumentContext;
import com.jayway.jsonpath.JsonPath;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.spring.RateLimitExceededException;
import dev.ratelimit.spring.RestClientLimits;
import dev.ratelimit.spring.WebClientLimits;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.context.TestConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.http.MediaType;
import org.springframework.jms.core.JmsTemplate;
import org.springframework.messaging.converter.StringMessageConverter;
import org.springframework.messaging.simp.stomp.StompSession;
import org.springframework.messaging.simp.stomp.StompSessionHandlerAdapter;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;
import org.springframework.web.client.RestClient;
import org.springframework.web.client.support.RestClientAdapter;
import org.springframework.web.reactive.function.client.WebClient;
import org.springframework.web.service.invoker.HttpServiceProxyFactory;
import org.springframework.web.socket.client.standard.StandardWebSocketClient;
import org.springframework.web.socket.messaging.WebSocketStompClient;

/** Each door that is no web handler, on Redis. */
@SpringBootTest(webEnvironment = SpringBootTest.WebEnvironment.DEFINED_PORT)
class MethodsTest {

    static final int PORT = RedisProcess.freePort();
    static final String URL = "http://127.0.0.1:" + PORT;

    @TestConfiguration
    static class Clients {
        @Bean
        Office.VendorClient vendorClient() {
            return HttpServiceProxyFactory.builderFor(RestClientAdapter.create(RestClient.create(URL)))
                    .build()
                    .createClient(Office.VendorClient.class);
        }
    }

    @DynamicPropertySource
    static void servers(DynamicPropertyRegistry properties) {
        properties.add("server.port", () -> PORT);
        properties.add("ratelimit.redis.url", RedisProcess.shared()::url);
    }

    @Test
    void fourAliasedMutationsCountAsFour() {
        for (String field : List.of("invite(email: \"x\")", "inviteLater")) {
            DocumentContext answer = graphQl("mutation { a: %1$s b: %1$s c: %1$s d: %1$s }".formatted(field));

            assertThat(answer.<Map<String, String>>read("data").values())
                    .filteredOn(it -> it != null)
                    .hasSize(3);
            assertThat(answer.<List<String>>read("errors[*].path[0]")).containsExactly("d");
            assertThat(answer.<String>read("errors[0].extensions.classification"))
                    .isEqualTo("RATE_LIMITED");
            assertThat(answer.<Integer>read("errors[0].extensions.retryAfter")).isBetween(3500, 3600);
            assertThat(answer.<String>read("errors[0].message")).startsWith("Too many requests");
        }
    }

    @Test
    void theApplicationsOwnGraphQlHandlerComesFirst() {
        assertThat(graphQl("{ handled }").<String>read("errors[0].message")).isEqualTo("our own words");
    }

    @Test
    void stompMessages() throws Exception {
        WebSocketStompClient client = new WebSocketStompClient(new StandardWebSocketClient());
        client.setMessageConverter(new StringMessageConverter());
        StompSession session = client.connectAsync(
                        "ws://127.0.0.1:" + PORT + "/stomp", new StompSessionHandlerAdapter() {})
                .get();

        List.of("a", "a", "a", "b").forEach(text -> session.send("/say", text));

        await().untilAsserted(() -> assertThat(Office.CHAT).containsExactlyInAnyOrder("a", "a", "refused", "b"));
        session.disconnect();
    }

    @Test
    void aListenerWaitsForItsTurn(@Autowired JmsTemplate jms) {
        long start = System.currentTimeMillis();

        List.of("a", "b", "c").forEach(order -> jms.convertAndSend("orders", order));

        await().until(() -> Office.ORDERS.size() == 3);
        assertThat(Office.ORDERS.get(2) - start).isGreaterThanOrEqualTo(990);
    }

    @Test
    void anHttpExchangeInterface(@Autowired Office.VendorClient client) {
        assertThat(client.find("a") + client.find("b")).isEqualTo("ab");

        assertThatExceptionOfType(RateLimitExceededException.class).isThrownBy(() -> client.find("a"));
    }

    @Test
    void restClient(@Autowired RestClientLimits limits) {
        RestClient client =
                RestClient.builder().requestInterceptor(limits.of("rest")).build();

        assertSettlesAndPauses(account -> client.get()
                .uri(URL + "/vendor/" + account)
                .exchange((request, response) -> response.bodyTo(String.class) + " "
                        + response.getStatusCode().value()));
    }

    @Test
    void webClient(@Autowired WebClientLimits limits) {
        WebClient client = WebClient.builder().filter(limits.of("reactive")).build();

        assertSettlesAndPauses(account -> client.get()
                .uri(URL + "/vendor/" + account)
                .exchangeToMono(response -> response.toEntity(String.class))
                .map(entity -> entity.getBody() + " " + entity.getStatusCode().value())
                .block());
    }

    private static void assertSettlesAndPauses(UnaryOperator<String> call) {
        assertThat(List.of("a", "b", "busy").stream().map(call)).containsExactly("a 200", "b 200", "null 429");
        assertThatExceptionOfType(RateLimitExceededException.class)
                .isThrownBy(() -> call.apply("c"))
                .satisfies(
                        refused -> assertThat(refused.retryAfter().orElseThrow().toSeconds())
                                .isBetween(200L, 300L));
    }

    private static DocumentContext graphQl(String query) {
        return JsonPath.parse(RestClient.create(URL)
                .post()
                .uri("/graphql")
                .contentType(MediaType.APPLICATION_JSON)
                .body(Map.of("query", query))
                .retrieve()
                .body(String.class));
    }
}
