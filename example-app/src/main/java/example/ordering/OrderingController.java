package example.ordering;

import dev.ratelimit.Usage;
import dev.ratelimit.spring.RateLimits;
import example.auth.DemoTokens;
import jakarta.servlet.http.HttpServletRequest;
import java.security.Principal;
import java.util.List;
import java.util.Map;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequestMapping("/ordering")
class OrderingController {

    record Purchase(String id, String item, int quantity) {}

    private final RateLimits limits;

    OrderingController(RateLimits limits) {
        this.limits = limits;
    }

    @GetMapping("/orders")
    List<Purchase> orders() {
        return List.of(new Purchase("o-1", "Margherita", 2), new Purchase("o-2", "Lemonade", 4));
    }

    @GetMapping("/me")
    Map<String, Object> me(Principal connection, HttpServletRequest request) {
        Usage minute = limits.usage("ordering", request).usage("minute");
        return Map.of(
                "connection", connection.getName(),
                "rate_limit",
                        Map.of("limit", minute.size(), "remaining", minute.remaining(), "resets_at", minute.resetAt()));
    }

    @PostMapping("/oauth/token")
    ResponseEntity<Map<String, Object>> token(
            @RequestParam(name = "grant_type", defaultValue = "") String grantType,
            @RequestParam(name = "refresh_token", defaultValue = "") String refreshToken) {
        if (!grantType.equals("refresh_token")) {
            return ResponseEntity.badRequest().body(Map.of("error", "unsupported_grant_type"));
        }
        if (!refreshToken.matches("(expired|conn)\\." + DemoTokens.WORD)) {
            return ResponseEntity.badRequest().body(Map.of("error", "invalid_grant"));
        }
        String connection = refreshToken.substring(refreshToken.indexOf('.') + 1);
        return ResponseEntity.ok(Map.of("access_token", "conn." + connection, "token_type", "Bearer"));
    }
}
