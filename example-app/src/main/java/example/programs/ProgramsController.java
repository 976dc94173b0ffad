package example.programs;

import dev.ratelimit.spring.RateLimited;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import org.springframework.web.bind.annotation.CrossOrigin;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequestMapping("/programs")
@RateLimited("programs")
@CrossOrigin
class ProgramsController {

    record Offer(String name, int points) {}

    private static final List<Offer> OFFERS = List.of(new Offer("Free coffee", 120), new Offer("Cinema ticket", 900));

    @GetMapping("/offers")
    List<Offer> offers() {
        return OFFERS;
    }

    @GetMapping("/search")
    Callable<List<Offer>> search(@RequestParam(defaultValue = "") String q) {
        String wanted = q.toLowerCase(Locale.ROOT);
        return () -> OFFERS.stream()
                .filter(offer -> offer.name().toLowerCase(Locale.ROOT).contains(wanted))
                .toList();
    }
}
