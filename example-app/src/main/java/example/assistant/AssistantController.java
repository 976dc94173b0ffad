package example.assistant;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.ratelimit.Usage;
import dev.ratelimit.spring.Costs;
import dev.ratelimit.spring.RateLimits;
import jakarta.servlet.http.HttpServletRequest;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.Executor;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.task.SimpleAsyncTaskExecutor;
import org.springframework.http.HttpStatus;
import org.springframework.http.ProblemDetail;
import org.springframework.http.converter.HttpMessageNotReadableException;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.servlet.mvc.method.annotation.SseEmitter;

@RestController
@RequestMapping("/assistant")
class AssistantController {

    private static final long MILLIS_PER_WORD = 30;
    private static final Duration LONGEST_STREAM = Duration.ofMinutes(15);

    record Whole(String model, String text, Answer.Tokens usage) {}

    /** While Redis is away, what depends on the usage is null. */
    record Budget(
            OptionalLong limit,
            OptionalLong used,
            OptionalLong remaining,
            OptionalLong overage,
            @JsonProperty("resets_at") Optional<Instant> resetsAt) {}

    record Account(String organisation, String plan, Map<String, Budget> limits) {}

    private final Executor writers = new SimpleAsyncTaskExecutor("answer-");
    private final RateLimits limits;

    AssistantController(RateLimits limits) {
        this.limits = limits;
    }

    @PostMapping("/chat")
    Object chat(@RequestBody Chat chat, Costs costs) {
        Answer answer = new Answer(chat, tokens -> costs.report("tokens", tokens));
        if (Boolean.TRUE.equals(chat.stream())) {
            SseEmitter events = new SseEmitter(LONGEST_STREAM.toMillis());
            writers.execute(() -> stream(answer, events));
            return events;
        }
        StringBuilder text = new StringBuilder();
        answer.forEachRemaining(text::append);
        return new Whole(chat.model(), text.toString(), answer.tokens());
    }

    /** The limits for each model are those of {@code ?model=}. Looking spends nothing. */
    @GetMapping("/usage")
    Account usage(HttpServletRequest request) {
        List<Usage> usages = limits.usage("assistant", request).usages();
        Map<String, Budget> budgets = new LinkedHashMap<>();
        usages.forEach(it -> budgets.put(
                it.limit().name(), new Budget(it.size(), it.used(), it.remaining(), it.overage(), it.resetAt())));
        return new Account(
                request.getUserPrincipal().getName(), usages.get(0).plan().orElseThrow(), budgets);
    }

    @ExceptionHandler
    ProblemDetail unreadable(HttpMessageNotReadableException e) {
        return ProblemDetail.forStatusAndDetail(
                HttpStatus.BAD_REQUEST,
                NestedExceptionUtils.getMostSpecificCause(e) instanceof IllegalArgumentException invalid
                        ? invalid.getMessage()
                        : "Send JSON with a model, max_tokens and a prompt.");
    }

    private static void stream(Answer answer, SseEmitter events) {
        try {
            while (answer.hasNext()) {
                events.send(Map.of("text", answer.next()));
                Thread.sleep(MILLIS_PER_WORD);
            }
            events.send(Map.of("usage", answer.tokens()));
            events.complete();
        } catch (IOException hungUp) {
            // The container ends the request.
        } catch (InterruptedException | RuntimeException e) {
            events.completeWithError(e);
        }
    }
}
