package example.assistant;

import com.fasterxml.jackson.annotation.JsonProperty;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;
import org.springframework.util.StringUtils;

/**
 * A request for an answer.
 *
 * @param model any name. The model {@code broken} fails after ten words
 * @param maxTokens the longest answer, and what is reserved
 * @param prompt each word is a token. "Write 300 words" sets the answer's length
 * @param extraTokens added to the true count, as an attached document would be
 */
record Chat(
        String model,
        @JsonProperty("max_tokens") @Nullable Long maxTokens,
        @Nullable String prompt,
        @Nullable Boolean stream,
        @JsonProperty("extra_tokens") @Nullable Long extraTokens) {

    Chat {
        Assert.isTrue(StringUtils.hasText(model), "'model' is required.");
        Assert.isTrue(
                extraTokens == null || (extraTokens >= 0 && extraTokens <= 100_000_000),
                "'extra_tokens' must be from 0 to 100,000,000.");
    }
}
