package example.assistant;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.Iterator;
import java.util.List;
import java.util.StringTokenizer;
import java.util.function.LongConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Stands in for a model: made-up text, a word at a time. A word is a token. */
final class Answer implements Iterator<String> {

    record Tokens(
            @JsonProperty("prompt_tokens") long prompt,
            @JsonProperty("completion_tokens") long completion,
            @JsonProperty("total_tokens") long total) {}

    private static final int USUAL_WORDS = 100;
    private static final int MOST_WORDS = 20_000;
    private static final int DEFAULT_MAX_TOKENS = 1_000;
    private static final Pattern LENGTH = Pattern.compile("\\b(\\d{1,9}) words");
    private static final List<String> WORDS = List.of(
            "A bucket fills at a steady rate. Each request takes what it may need, and gives back what it did not use."
                    .split(" "));

    private final LongConsumer tokensSoFar;
    private final long promptTokens;
    private final long length;
    private final boolean broken;
    private int written;

    /** The listener hears the total once the prompt is read, and after each word. */
    Answer(Chat chat, LongConsumer tokensSoFar) {
        String prompt = requireNonNullElse(chat.prompt(), "");
        Matcher asked = LENGTH.matcher(prompt);
        this.tokensSoFar = tokensSoFar;
        this.promptTokens = new StringTokenizer(prompt).countTokens() + requireNonNullElse(chat.extraTokens(), 0L);
        this.length = Math.min(
                asked.find() ? Math.min(Integer.parseInt(asked.group(1)), MOST_WORDS) : USUAL_WORDS,
                requireNonNullElse(chat.maxTokens(), (long) DEFAULT_MAX_TOKENS));
        this.broken = chat.model().equals("broken");
        tokensSoFar.accept(promptTokens);
    }

    @Override
    public boolean hasNext() {
        return written < length;
    }

    @Override
    public String next() {
        if (broken && written == 10) {
            throw new IllegalStateException("The model 'broken' has failed, as it always does");
        }
        String word = (written == 0 ? "" : " ") + WORDS.get(written % WORDS.size());
        written++;
        tokensSoFar.accept(tokens().total());
        return word;
    }

    Tokens tokens() {
        return new Tokens(promptTokens, written, promptTokens + written);
    }
}
