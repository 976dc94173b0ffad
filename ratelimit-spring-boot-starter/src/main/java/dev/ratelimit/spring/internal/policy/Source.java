package dev.ratelimit.spring.internal.policy;

import dev.ratelimit.Policy;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Where a key or a cost is read from, such as {@code ip} or {@code header:X-Api-Key}.
 *
 * @param name the header, variable, field, claim, bean or expression; empty for the other types
 */
public record Source(Type type, String name) {

    public static final Source CALLER = new Source(Type.CALLER, "");

    private static final Pattern HEADER_NAME = Pattern.compile("[\\w!#$%&'*.^`~-]+");

    /** What people write between two keys. A claim's name may be a URL, so only these are refused in it. */
    private static final Pattern JOINED = Pattern.compile("[,+|&;]|\\s(?:and|or)\\s|\\s\\w+:");

    /** The places. */
    public enum Type {
        CALLER,
        IP,
        GLOBAL,
        ROUTE,
        HEADER,
        PATH,
        PARAM,
        QUERY,
        CLAIM,
        BEAN,
        RESPONSE_HEADER,
        RESPONSE_BODY,
        /** SpEL over a method's arguments. */
        EXPRESSION;

        private final String word = Policy.normalizeName(name());

        /** The kind of the callers that it yields. A limit can change between the two for parameters, and keep its usage. */
        public String kind() {
            return this == QUERY ? PARAM.word : this == EXPRESSION ? "key" : word;
        }

        public boolean isNamed() {
            return compareTo(HEADER) >= 0;
        }
    }

    /** Reads a source of one of the types. Returns null if the text does not begin as one does. */
    public static @Nullable Source parse(String text, Set<Type> types) {
        if (types.contains(Type.EXPRESSION) && text.strip().matches("(?s)[@'{].*|(?!\\w+\\s*:).*#.*")) {
            return new Source(Type.EXPRESSION, text.strip());
        }
        String[] parts = text.split(":", 2);
        String name = parts.length == 2 ? parts[1].strip() : "";
        for (Type type : types) {
            if (type != Type.EXPRESSION
                    && type.word.equals(Policy.normalizeName(parts[0]))
                    && type.isNamed() != name.isEmpty()) {
                if (type == Type.RESPONSE_BODY) {
                    return new Source(type, String.join(" + ", BodyCost.fields(name)));
                }
                if (name.chars().anyMatch(Character::isISOControl)) {
                    throw new IllegalArgumentException("the name after '" + type.word
                            + ":' has a line break or another control character. Remove it");
                }
                if (joinsNames(text)) {
                    throw new IllegalArgumentException(
                            "'" + text
                                    + "' joins several names. To count each combination apart, write a list, such as [header:X-Org, header:X-Model]");
                }
                if ((type == Type.HEADER || type == Type.RESPONSE_HEADER) && !isHeaderName(name)) {
                    throw new IllegalArgumentException(
                            "'" + name + "' is not a header name. Write one such as " + type.word + ":X-Api-Key");
                }
                return new Source(type, name);
            }
        }
        return null;
    }

    /** Tells whether a text names several places, as in {@code param:a, param:b}. */
    public static boolean joinsNames(String text) {
        return JOINED.matcher(text.substring(text.indexOf(':') + 1).strip()).find();
    }

    public static boolean isHeaderName(String name) {
        return HEADER_NAME.matcher(name).matches();
    }

    public boolean needsRequest() {
        return type != Type.CALLER && type != Type.GLOBAL && type != Type.EXPRESSION;
    }

    @Override
    public String toString() {
        return type == Type.EXPRESSION ? name : type.word + (name.isEmpty() ? "" : ":" + name);
    }
}
