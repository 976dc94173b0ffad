package consumer;

import dev.ratelimit.spring.RateLimitExceededException;
import dev.ratelimit.spring.RateLimited;
import graphql.GraphQLError;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.graphql.data.method.annotation.Argument;
import org.springframework.graphql.data.method.annotation.GraphQlExceptionHandler;
import org.springframework.graphql.data.method.annotation.MutationMapping;
import org.springframework.graphql.data.method.annotation.QueryMapping;
import org.springframework.http.ResponseEntity;
import org.springframework.jms.annotation.JmsListener;
import org.springframework.messaging.handler.annotation.MessageExceptionHandler;
import org.springframework.messaging.handler.annotation.MessageMapping;
import org.springframework.stereotype.Component;
import org.springframework.stereotype.Controller;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.service.annotation.GetExchange;
import org.springframework.web.socket.config.annotation.EnableWebSocketMessageBroker;
import org.springframework.web.socket.config.annotation.StompEndpointRegistry;
import org.springframework.web.socket.config.annotation.WebSocketMessageBrokerConfigurer;
import reactor.core.publisher.Mono;

@SpringBootApplication
@EnableWebSocketMessageBroker
class Office implements WebSocketMessageBrokerConfigurer {

    static final List<String> CHAT = new CopyOnWriteArrayList<>();
    static final List<Long> ORDERS = new CopyOnWriteArrayList<>();

    @Override
    public void registerStompEndpoints(StompEndpointRegistry endpoints) {
        endpoints.addEndpoint("/stomp");
    }

    @Controller
    @RateLimited(rate = "3/h")
    static class Invitations {

        @MutationMapping
        String invite(@Argument String email) {
            return email;
        }

        @MutationMapping
        Mono<String> inviteLater() {
            return Mono.just("later");
        }
    }

    @Controller
    static class OwnErrors {

        @QueryMapping
        @RateLimited(rate = "0/h")
        String handled() {
            return "";
        }

        @GraphQlExceptionHandler
        GraphQLError handle(RateLimitExceededException refused) {
            return GraphQLError.newError().message("our own words").build();
        }
    }

    @Controller
    @RateLimited(rate = "2/h", key = "#text")
    static class Chat {

        @MessageMapping("/say")
        void say(String text) {
            CHAT.add(text);
        }

        @MessageExceptionHandler
        void handle(RateLimitExceededException refused) {
            CHAT.add("refused");
        }
    }

    @Component
    static class Orders {

        @JmsListener(destination = "orders")
        @RateLimited(rate = "2/s", burst = 1, maxWait = "1m")
        void take(String order) {
            ORDERS.add(System.currentTimeMillis());
        }
    }

    interface VendorClient {

        @GetExchange("/vendor/{account}")
        @RateLimited(rate = "1/h", key = "#account")
        String find(@PathVariable String account);
    }

    @RestController
    static class Vendor {

        @GetMapping("/vendor/{account}")
        ResponseEntity<String> find(@PathVariable String account) {
            return account.equals("busy")
                    ? ResponseEntity.status(429).header("Retry-After", "300").build()
                    : ResponseEntity.ok(account);
        }
    }
}
