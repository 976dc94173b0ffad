package consumer;

import dev.ratelimit.spring.RateLimited;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.stereotype.Service;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

@SpringBootApplication
public class Shop {

    public static void main(String[] arguments) {
        SpringApplication.run(Shop.class, arguments);
    }

    public record Mail(String to) {}

    @Service
    public static class Mailer {
        @RateLimited(rate = "1/h", key = "#mail.to")
        public void send(Mail mail) {}
    }

    @RestController
    record Pages(Mailer mailer) {
        @GetMapping("/api/orders")
        void orders() {}

        @RateLimited(rate = "1/h")
        @GetMapping("/export")
        void export() {}

        @GetMapping("/mail")
        void mail(String to) {
            mailer.send(new Mail(to));
        }
    }
}
