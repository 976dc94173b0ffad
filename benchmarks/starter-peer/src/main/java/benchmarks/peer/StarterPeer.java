package benchmarks.peer;

import io.lettuce.core.RedisClient;
import jakarta.servlet.http.HttpServletResponse;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** The benchmark's one route, behind bucket4j-spring-boot-starter. */
@SpringBootApplication
@RestController
public class StarterPeer {

    public static void main(String[] arguments) {
        SpringApplication.run(StarterPeer.class, arguments);
    }

    @Bean
    RedisClient redisClient(Environment environment) {
        return RedisClient.create(environment.getRequiredProperty("redis"));
    }

    @GetMapping("/path")
    String path(HttpServletResponse response) {
        response.setStatus(response.containsHeader("X-Rate-Limit-Remaining") ? 200 : 500);
        return "ok";
    }
}
