package dev.ratelimit.spring.internal.policy;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Reads a final cost from a response while it passes, holding none of it. The body is one JSON document or many, as in
 * server-sent events or JSON lines. A field counts only at its whole path, so what a model says cannot pose as one.
 * Used by one thread at a time.
 */
final class BodyCost {

    /** The most characters in a field's path. A longer name is cut there, and so matches nothing. */
    private static final int MAX_NAME = 128;

    private static final int MAX_DEPTH = 16;
    private static final int MAX_FIELDS = 8;
    private static final Pattern FIELD = Pattern.compile("[\\w-]+(\\.[\\w-]+)*");

    private enum Token {
        NONE,
        STRING,
        ESCAPE,
        /** A string has ended, and is a name if a colon follows. */
        AFTER_STRING,
        NUMBER
    }

    final Unit unit;
    private final List<String> fields;

    /** Each field's latest value, or -1. */
    private final long[] values;

    /** The names that lead to the current value, each after a dot. */
    private final StringBuilder path = new StringBuilder();

    /** The length of the path at each open bracket. */
    private final int[] opened = new int[MAX_DEPTH];

    private final StringBuilder text = new StringBuilder();
    private Token token = Token.NONE;
    private int depth;
    private volatile long total;

    BodyCost(Unit unit, String sum) {
        this.unit = unit;
        this.fields = fields(sum).stream().map(field -> "." + field).toList();
        this.values = new long[fields.size()];
        Arrays.fill(values, -1);
    }

    /** Reads a field's path, or several with a plus between them. */
    static List<String> fields(String sum) {
        List<String> fields = List.of(sum.split("\\s*\\+\\s*", -1));
        if (fields.size() > MAX_FIELDS
                || !fields.stream()
                        .allMatch(field -> field.length() < MAX_NAME
                                && FIELD.matcher(field).matches())) {
            throw new IllegalArgumentException(
                    "'" + sum + "' is not a JSON field. Write one such as usage.total_tokens," + " or a sum of up to "
                            + MAX_FIELDS + ", such as usage.input_tokens + usage.output_tokens");
        }
        return fields;
    }

    /** The sum of the fields' latest values. It is 0 until each has had one. */
    long total() {
        return total;
    }

    /** Takes the next part of the body, and leaves the buffer's position as it is. */
    void read(ByteBuffer part) {
        for (int i = part.position(); i < part.limit(); i++) {
            char c = (char) (part.get(i) & 0xFF);
            switch (token) {
                case STRING, ESCAPE -> inString(c);
                case NUMBER -> inNumber(c);
                case NONE, AFTER_STRING -> between(c);
            }
        }
    }

    private void inString(char c) {
        if (c == '\n') {
            // No JSON string spans lines, so this event is broken. The next one may be whole.
            token = Token.NONE;
            depth = 0;
            path.setLength(0);
        } else if (token == Token.STRING && c == '"') {
            token = Token.AFTER_STRING;
        } else {
            token = token == Token.STRING && c == '\\' ? Token.ESCAPE : Token.STRING;
            keep(c);
        }
    }

    private void inNumber(char c) {
        if (isDigit(c) || ".eE+-".indexOf(c) >= 0) {
            keep(c);
            return;
        }
        for (int i = 0; i < values.length && depth <= MAX_DEPTH; i++) {
            if (fields.get(i).contentEquals(path)) {
                // Capped, so that the sum cannot overflow.
                values[i] = Math.min(Unit.amount(text.toString()), Long.MAX_VALUE / MAX_FIELDS);
                total = Arrays.stream(values).allMatch(value -> value >= 0)
                        ? Arrays.stream(values).sum()
                        : 0;
            }
        }
        between(c);
    }

    private void between(char c) {
        if (c <= ' ' && token == Token.AFTER_STRING) {
            return;
        }
        boolean named = c == ':' && token == Token.AFTER_STRING;
        token = Token.NONE;
        if (c == '{' || c == '[') {
            if (depth++ < MAX_DEPTH) {
                opened[depth - 1] = path.length();
            }
        } else if (depth == 0) {
            // Outside of JSON, as in "data:" or "id: 7".
            return;
        } else if (c == '}' || c == ']') {
            if (--depth < MAX_DEPTH) {
                path.setLength(opened[depth]);
            }
        } else if (named && depth <= MAX_DEPTH) {
            path.setLength(opened[depth - 1]);
            path.append('.').append(text);
        } else if (c == '"') {
            token = Token.STRING;
            text.setLength(0);
        } else if (isDigit(c) || c == '-') {
            token = Token.NUMBER;
            text.setLength(0);
            keep(c);
        }
    }

    private void keep(char c) {
        if (text.length() < MAX_NAME) {
            text.append(c);
        }
    }

    private static boolean isDigit(char c) {
        return c >= '0' && c <= '9';
    }
}
