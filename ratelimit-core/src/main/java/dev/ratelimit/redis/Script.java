package dev.ratelimit.redis;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.lettuce.core.codec.Base16;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The Lua script, and what every call to it needs. */
record Script(Keys keys, StoreClock clock) {

    private static final String LITERAL = "(?:-?[0-9.e]+|'[^', ]*')";
    private static final Pattern CONSTANTS =
            Pattern.compile(" *local ([A-Z_, ]+) = (" + LITERAL + "(?:, " + LITERAL + ")*)(?: --.*)?");
    private static final Pattern NAME = Pattern.compile("(?<![\\w'])[A-Z][A-Z_]+\\b");

    /** One chunk of Lua, in which each file sees the locals of those before it. */
    static final byte[] SOURCE = inlineConstants(
                    Stream.of("call", "counters", "logs", "write-back", "slots", "queues", "decide")
                            .map(Script::load)
                            .collect(joining()))
            .getBytes(US_ASCII);

    static final byte[] SHA = Base16.digest(SOURCE).getBytes(US_ASCII);

    /**
     * Lua 5.1 has no constants. It allocates, in every call, each local that a function uses, which took a tenth of the
     * script's time. A declaration holds until the next of its name, and every line keeps its number.
     */
    private static String inlineConstants(String source) {
        Map<String, String> values = new HashMap<>();
        StringBuilder inlined = new StringBuilder();
        source.lines().forEach(line -> {
            Matcher declaration = CONSTANTS.matcher(line);
            if (declaration.matches()) {
                String[] names = declaration.group(1).split(", ", -1);
                String[] literals = declaration.group(2).split(", ", -1);
                IntStream.range(0, names.length).forEach(i -> values.put(names[i], literals[i]));
            } else {
                inlined.append(NAME.matcher(line).replaceAll(name -> values.getOrDefault(name.group(), name.group())));
            }
            inlined.append('\n');
        });
        return inlined.toString();
    }

    static String load(String part) {
        try (InputStream source = requireNonNull(Script.class.getResourceAsStream(part + ".lua"))) {
            return new String(source.readAllBytes(), US_ASCII);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
