package dev.ratelimit.redis;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.lettuce.core.codec.Base16;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.stream.Stream;

/** The Lua script, and what every call to it needs. */
record Script(Keys keys, StoreClock clock) {

    /** One chunk of Lua, in which each file sees the locals of those before it. */
    static final byte[] SOURCE = Stream.of("call", "counters", "logs", "write-back", "slots", "queues", "decide")
            .map(Script::load)
            .collect(joining())
            .getBytes(US_ASCII);

    static final byte[] SHA = Base16.digest(SOURCE).getBytes(US_ASCII);

    static String load(String part) {
        try (InputStream source = requireNonNull(Script.class.getResourceAsStream(part + ".lua"))) {
            return new String(source.readAllBytes(), US_ASCII);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
