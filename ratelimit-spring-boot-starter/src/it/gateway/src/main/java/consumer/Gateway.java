package consumer;

import dev.ratelimit.spring.RateLimited;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

@SpringBootApplication
@RestController
public class Gateway {

    @RateLimited(rate = "1/h")
    @GetMapping("/report")
    String report() {
        return "report";
    }
}
