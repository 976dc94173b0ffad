package dev.ratelimit.spring.internal.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.springframework.beans.factory.config.YamlProcessor;
import org.springframework.core.io.ByteArrayResource;

/** Reads a text of policies into flat properties. */
public final class PolicyYaml extends YamlProcessor {

    private PolicyYaml(String text) {
        setResources(new ByteArrayResource(text.getBytes(UTF_8)));
    }

    public static Map<String, Object> flatten(String text) {
        PolicyYaml yaml = new PolicyYaml(text);
        List<Map<String, Object>> documents = new ArrayList<>();
        try {
            yaml.process((properties, document) -> documents.add(yaml.getFlattenedMap(document)));
        } catch (RuntimeException e) {
            throw ConfigLocation.POLICIES.mistake("the text is not valid YAML: " + e.getMessage());
        }
        // An empty text is more likely a failed read than a wish to have no limits.
        if (documents.size() != 1 && !text.strip().equals("{}")) {
            throw ConfigLocation.POLICIES.mistake(
                    "the text must hold one document of policies by name. For no policies, pass {}");
        }
        return documents.isEmpty() ? Map.of() : documents.get(0);
    }
}
