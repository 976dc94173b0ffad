package dev.ratelimit.spring.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.Policy;
import dev.ratelimit.spring.Policies;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.YamlProcessor;
import org.springframework.core.env.Environment;
import org.springframework.core.io.ByteArrayResource;

/** Holds the named policies, and swaps in a new set only after all of it has been checked. */
public final class PolicyRegistry implements Policies, SmartInitializingSingleton {

    private static final Log LOG = LogFactory.getLog(PolicyRegistry.class);

    /** One consistent set of policies, with the settings that apply to them all. */
    record Catalog(
            Map<String, Definition> policies,
            ResponseProperties response,
            ExemptProperties exempt,
            boolean quotasAllowed) {}

    private final Environment environment;
    private final boolean quotasAllowed;
    private final List<Consumer<Set<String>>> checks = new CopyOnWriteArrayList<>();
    private volatile Catalog catalog;

    /** Takes a new set into effect, or throws and changes nothing. */
    private Consumer<Catalog> user = catalog -> {};

    public PolicyRegistry(RateLimitProperties properties, Environment environment, boolean quotasAllowed) {
        this.environment = environment;
        this.quotasAllowed = quotasAllowed;
        this.catalog = compile(properties.policies(), properties.response(), properties.exempt(), quotasAllowed);
    }

    @Override
    public Policy get(String name) {
        Map<String, Definition> policies = catalog.policies();
        Definition definition = policies.get(Policy.normalizeName(name));
        Policy policy = definition == null ? null : definition.limits();
        if (policy == null) {
            throw new IllegalArgumentException(
                    "No rate-limit policy with limits is named '" + name + "'. There are " + policies.keySet());
        }
        return policy;
    }

    @Override
    public synchronized void replace(String yaml) {
        swap(compile(
                PropertyReader.readPolicies(new Yaml(yaml).flatten()),
                catalog.response(),
                catalog.exempt(),
                quotasAllowed));
    }

    @Override
    public synchronized void reload() {
        RateLimitProperties properties = PropertyReader.read(environment);
        swap(compile(properties.policies(), properties.response(), properties.exempt(), quotasAllowed));
    }

    /** The names of the policies in effect. */
    public Set<String> names() {
        return catalog.policies().keySet();
    }

    /** Shows a check the names at start-up, and before each later swap. It stops either by throwing. */
    public void onChange(Consumer<Set<String>> check) {
        checks.add(check);
    }

    @Override
    public void afterSingletonsInstantiated() {
        checks.forEach(check -> check.accept(names()));
    }

    synchronized void usedBy(Consumer<Catalog> user) {
        user.accept(catalog);
        this.user = user;
    }

    private void swap(Catalog next) {
        checks.forEach(check -> check.accept(next.policies().keySet()));
        user.accept(next);
        catalog = next;
        LOG.info("The rate-limit policies are now " + next.policies().keySet());
    }

    private static Catalog compile(
            Map<String, PolicyProperties> policies,
            ResponseProperties response,
            ExemptProperties exempt,
            boolean quotasAllowed) {
        Map<String, Definition> definitions = new LinkedHashMap<>();
        policies.forEach((name, policy) ->
                definitions.put(Policy.normalizeName(name), Definition.of(name, policy, quotasAllowed)));
        return new Catalog(definitions, response, exempt, quotasAllowed);
    }

    private static final class Yaml extends YamlProcessor {

        private final String text;

        Yaml(String text) {
            this.text = text;
            setResources(new ByteArrayResource(text.getBytes(UTF_8)));
        }

        Map<String, Object> flatten() {
            List<Map<String, Object>> documents = new ArrayList<>();
            try {
                process((properties, document) -> documents.add(getFlattenedMap(document)));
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
}
