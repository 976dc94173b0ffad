package benchmarks.peer;

import jakarta.servlet.http.HttpServletResponse;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import redis.clients.jedis.JedisPool;
import redis.clients.jedis.JedisPoolConfig;

/** The benchmark's one route, behind bucket4j-spring-boot-starter. */
@SpringBootApplication
@RestController
public class StarterPeer {

    public static void main(String[] arguments) {
        SpringApplication.run(StarterPeer.class, arguments);
    }

    /** Its servlet filter reaches Redis only through Jedis. The pool has a connection for each client. */
    @Bean
    JedisPool jedisPool(Environment environment) {
        JedisPoolConfig pool = new JedisPoolConfig();
        pool.setMaxTotal(64);
        pool.setMaxIdle(64);
        return new JedisPool(pool, environment.getRequiredProperty("redis"));
    }

    @GetMapping("/path")
    String path(HttpServletResponse response) {
        response.setStatus(response.containsHeader("X-Rate-Limit-Remaining") ? 200 : 500);
        return "ok";
    }
}
