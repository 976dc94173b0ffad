package example.assistant;

import dev.ratelimit.Usage;
import dev.ratelimit.spring.RateLimitExceededException;
import java.util.Locale;
import java.util.Map;
import org.springframework.context.MessageSource;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.ControllerAdvice;
import org.springframework.web.bind.annotation.ExceptionHandler;

/** Writes the assistant's refusals in English, German or French, from {@code messages.properties}. */
@ControllerAdvice
class RefusalAdvice {

    record Problem(String type, String limit, String message) {}

    private final MessageSource messages;

    RefusalAdvice(MessageSource messages) {
        this.messages = messages;
    }

    /** The content type is stated, because a client that streams accepts only events. */
    @ExceptionHandler
    ResponseEntity<Map<String, Problem>> refused(RateLimitExceededException exceeded, Locale locale) {
        Usage usage = exceeded.refusal().refusedBy();
        String limit = usage.limit().name();
        String reason = text("limit." + limit, locale, usage.size().orElse(0));
        String advice = exceeded.retryAfter()
                .map(wait -> text("retry", locale, wait.plusMillis(999).toSeconds()))
                .orElseGet(() -> text("too-large", locale));
        return ResponseEntity.status(exceeded.refusal().status())
                .contentType(MediaType.APPLICATION_JSON)
                .body(Map.of("error", new Problem("rate_limit_error", limit, reason + " " + advice)));
    }

    private String text(String code, Locale locale, Object... arguments) {
        return messages.getMessage(code, arguments, locale);
    }
}
