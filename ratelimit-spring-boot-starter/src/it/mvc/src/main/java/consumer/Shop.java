package consumer;

import dev.ratelimit.spring.RateLimited;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;

@SpringBootApplication
@RestController
public class Shop {

    @RateLimited(rate = "2/h")
    @GetMapping("/comments")
    String comments() {
        return Thread.currentThread().toString();
    }

    @PostMapping("/echo")
    String echo(@RequestBody String body) {
        return body;
    }

    @RateLimited(rate = "2/h")
    @GetMapping("/broken")
    String broken() {
        throw new IllegalStateException("As expected");
    }
}
