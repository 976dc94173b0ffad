package dev.ratelimit.spring.web;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.Caller;
import dev.ratelimit.spring.KeyResolver;
import jakarta.servlet.http.HttpServletRequest;
import java.text.Normalizer;
import java.util.Arrays;
import java.util.Locale;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What a limit counts by. A request that lacks its key is counted by address.
 *
 * @param name the header, variable, parameter, claim or bean; empty for the other sources
 */
public record Key(Source source, String name, @Nullable KeyResolver resolver) {

    /** In capitals, which no folded value has. */
    private static final String AMBIGUOUS = "AMBIGUOUS";

    private static final Caller EVERYONE = Caller.of("global", "all");

    /** Where a key comes from. In lower case, each but the first is also the kind of the resulting caller. */
    public enum Source {
        CALLER,
        IP,
        GLOBAL,
        HEADER,
        PATH,
        PARAM,
        CLAIM,
        BEAN;

        private final String word = name().toLowerCase(Locale.ROOT);

        private boolean isNamed() {
            return compareTo(HEADER) >= 0;
        }
    }

    /** Reads a key such as {@code ip} or {@code header:X-Api-Key}. */
    public static Key parse(String text, Function<String, KeyResolver> beans) {
        String[] parts = text.split(":", 2);
        String name = parts.length == 2 ? parts[1].strip() : "";
        for (Source source : Source.values()) {
            if (source.word.equalsIgnoreCase(parts[0].strip()) && source.isNamed() != name.isEmpty()) {
                if (source == Source.HEADER && !name.matches("[\\w!#$%&'*+.^`|~-]+")) {
                    throw new IllegalArgumentException(
                            "'" + name + "' is not a header name. Write one such as header:X-Api-Key");
                }
                return new Key(source, name, source == Source.BEAN ? beans.apply(name) : null);
            }
        }
        throw new IllegalArgumentException("'" + text + "' is not a key. Use caller, ip, global, header:<name>,"
                + " path:<variable>, param:<name>, claim:<name> or bean:<name>");
    }

    /** The caller that a person means by a kind and an id, which are read as they would be from a request. */
    public static Caller callerNamed(String kind, String id) {
        if (kind.equalsIgnoreCase(Source.IP.word)) {
            return Caller.of(kind, Addresses.group(id));
        }
        return Caller.of(kind, kind.equalsIgnoreCase(Source.PARAM.word) ? fold(id) : id);
    }

    /** Tells whether this key can yield callers of a kind. */
    public boolean yields(String kind) {
        return source == Source.CALLER || kind.equals(source.word) || (source.isNamed() && kind.equals(Source.IP.word));
    }

    public boolean needsPrincipal() {
        return source == Source.CALLER || source == Source.CLAIM;
    }

    @Override
    public String toString() {
        return source.word + (name.isEmpty() ? "" : ":" + name);
    }

    Caller caller(Visitor visitor, @Nullable Match match) {
        return switch (source) {
            case CALLER -> visitor.caller();
            case IP -> visitor.address();
            case GLOBAL -> EVERYONE;
            case HEADER -> orAddress(visitor, visitor.request.getHeader(name));
            case PATH -> orAddress(visitor, match == null ? null : match.variable(name));
            case PARAM -> orAddress(visitor, parameter(visitor.request));
            case CLAIM -> orAddress(visitor, visitor.claim(name));
            case BEAN ->
                orAddress(visitor, UserCode.call(requireNonNull(resolver), bean -> bean.resolve(visitor.request)));
        };
    }

    private Caller orAddress(Visitor visitor, @Nullable String id) {
        return id == null || id.isBlank() ? visitor.address() : Caller.of(source.word, id);
    }

    private @Nullable String parameter(HttpServletRequest request) {
        try {
            String[] values = request.getParameterValues(name);
            if (values == null || values.length == 0) {
                return null;
            }
            // Which of several values the application reads is not known, so a decoy must not buy a fresh allowance.
            String first = fold(values[0]);
            return Arrays.stream(values).skip(1).map(Key::fold).allMatch(first::equals) ? first : AMBIGUOUS;
        } catch (RuntimeException malformedBody) {
            return null;
        }
    }

    /**
     * Spellings that a sign-in may take for one name become one key. Folding too much only makes two names share a
     * limit, so accents and invisible characters go as well: many databases ignore them when they compare.
     */
    private static String fold(String value) {
        StringBuilder folded = new StringBuilder();
        Normalizer.normalize(value, Normalizer.Form.NFKD)
                .toUpperCase(Locale.ROOT)
                .toLowerCase(Locale.ROOT)
                .codePoints()
                .filter(c -> !Character.isISOControl(c)
                        && Character.getType(c) != Character.FORMAT
                        && !Character.UnicodeBlock.COMBINING_DIACRITICAL_MARKS.equals(Character.UnicodeBlock.of(c)))
                .forEach(folded::appendCodePoint);
        return folded.toString().strip();
    }
}
