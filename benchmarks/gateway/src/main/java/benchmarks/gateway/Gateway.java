package benchmarks.gateway;

import dev.ratelimit.Caller;
import dev.ratelimit.spring.ReactiveCallerResolver;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** A Spring Cloud Gateway with one route. Its profile chooses the limiter. */
@SpringBootApplication
public class Gateway {

    public static void main(String[] arguments) {
        SpringApplication.run(Gateway.class, arguments);
    }

    @Bean
    KeyResolver peerAccounts() {
        return Gateway::account;
    }

    @Bean
    ReactiveCallerResolver ourAccounts() {
        return exchange -> account(exchange).map(id -> Caller.of("account", id));
    }

    /** Stands for the backend. Without Redis our limiter sends no count, and the gateway's sends -1. */
    @Bean
    GlobalFilter answer(Environment environment) {
        String proof = environment.getProperty("proof", "");
        return (exchange, chain) -> {
            String left = exchange.getResponse().getHeaders().getFirst(proof);
            boolean counted = proof.isEmpty() || (left != null && !left.equals("-1"));
            exchange.getResponse().setStatusCode(counted ? HttpStatus.OK : HttpStatus.INTERNAL_SERVER_ERROR);
            return Mono.empty();
        };
    }

    private static Mono<String> account(ServerWebExchange exchange) {
        return Mono.justOrEmpty(exchange.getRequest().getHeaders().getFirst("X-Account"));
    }
}
