package dev.ratelimit.redis;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;

import io.lettuce.core.codec.Base16;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;

/** The Lua script, and what every call to it needs. */
record Script(Keys keys, StoreClock clock) {

    static final byte[] SOURCE = load();
    static final byte[] SHA = Base16.digest(SOURCE).getBytes(US_ASCII);

    private static byte[] load() {
        try (InputStream source = requireNonNull(Script.class.getResourceAsStream("decide.lua"))) {
            return source.readAllBytes();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
