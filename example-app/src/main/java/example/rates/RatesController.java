package example.rates;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.ratelimit.Usage;
import dev.ratelimit.spring.RateLimits;
import io.swagger.v3.oas.annotations.Hidden;
import jakarta.servlet.http.HttpServletRequest;
import java.security.Principal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import org.springframework.core.io.ClassPathResource;
import org.springframework.core.io.Resource;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

@RestController
@RequestMapping("/rates")
class RatesController {

    /** Made-up prices of one euro. */
    private static final Map<String, Double> PER_EURO = Map.of("EUR", 1.0, "USD", 1.25, "GBP", 0.8, "JPY", 160.0);

    record Rates(String base, LocalDate date, Map<String, Double> rates) {}

    /** While Redis is away, what depends on the usage is null. */
    record Quota(
            String plan,
            OptionalLong limit,
            OptionalLong used,
            OptionalLong remaining,
            @JsonProperty("resets_at") Optional<Instant> resetsAt) {}

    private final RateLimits limits;

    RatesController(RateLimits limits) {
        this.limits = limits;
    }

    @GetMapping("/latest")
    Rates latest(@RequestParam(defaultValue = "EUR") String base) {
        return rates(base, LocalDate.now(ZoneOffset.UTC));
    }

    @GetMapping("/history/{day}")
    Rates history(@PathVariable LocalDate day, @RequestParam(defaultValue = "EUR") String base, Principal account) {
        if (!requireNonNull(Plan.of(account)).hasHistoryOf(day)) {
            throw new ResponseStatusException(HttpStatus.FORBIDDEN, "That day is outside the plan's history");
        }
        return rates(base, day);
    }

    @GetMapping("/quota")
    Quota quota(HttpServletRequest request) {
        Usage month = limits.usage("rates", request).usage("monthly");
        return new Quota(month.plan().orElseThrow(), month.size(), month.used(), month.remaining(), month.resetAt());
    }

    @Hidden
    @GetMapping(path = "/dashboard", produces = "text/html;charset=UTF-8")
    Resource dashboard() {
        return new ClassPathResource("pages/dashboard.html");
    }

    private static Rates rates(String base, LocalDate day) {
        Double price = PER_EURO.get(base);
        if (price == null) {
            throw new ResponseStatusException(HttpStatus.BAD_REQUEST, "Unknown base currency");
        }
        Map<String, Double> rates = new TreeMap<>(PER_EURO);
        rates.replaceAll((currency, perEuro) -> perEuro / price);
        return new Rates(base, day, rates);
    }
}
