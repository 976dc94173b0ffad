package consumer;

import dev.ratelimit.spring.Costs;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.model.ChatResponse;
import org.springframework.ai.chat.prompt.ChatOptions;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Flux;

@RestController
class ChatController {

    record Question(String text, Integer maxTokens) {}

    private final ChatClient chat;

    ChatController(ChatClient.Builder builder) {
        this.chat = builder.build();
    }

    @PostMapping("/chat")
    String whole(@RequestBody Question question, Costs costs) {
        return reportedText(ask(question).call().chatResponse(), costs);
    }

    @PostMapping(path = "/chat/stream", produces = "text/event-stream")
    Flux<String> streamed(@RequestBody Question question, Costs costs) {
        return ask(question).stream().chatResponse().mapNotNull(part -> reportedText(part, costs));
    }

    /** The model gets the same bound that was reserved. */
    private ChatClient.ChatClientRequestSpec ask(Question question) {
        int maxTokens = question.maxTokens() == null ? 1000 : question.maxTokens();
        return chat.prompt(question.text()).options(ChatOptions.builder().maxTokens(maxTokens));
    }

    private static String reportedText(ChatResponse response, Costs costs) {
        // Spring AI gives 0 where the model has stated no usage. Reporting that would make the answer free.
        int total = response.getMetadata().getUsage().getTotalTokens();
        if (total > 0) {
            costs.report("tokens", total);
        }
        return response.getResult() == null
                ? null
                : response.getResult().getOutput().getText();
    }
}
