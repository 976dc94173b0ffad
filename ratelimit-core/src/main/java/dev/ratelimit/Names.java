package dev.ratelimit;

import java.util.Locale;

/** The rules for the names of policies, limits, plans and kinds of caller. */
final class Names {

    private static final int MAX_LENGTH = 128;

    private Names() {}

    /** Letter case and outer spaces mean nothing in a name, and a space or underscore inside is a hyphen. */
    static String normalize(String name) {
        return name.strip().toLowerCase(Locale.ROOT).replace('_', '-').replace(' ', '-');
    }

    /** Normalizes a name, and checks that it is safe in a header, a metric tag and a URL. */
    static String check(String what, String name) {
        if (isNormal(name)) {
            return name;
        }
        String normal = normalize(name);
        if (!isNormal(normal)) {
            throw new IllegalArgumentException(
                    "%s is not a usable name for a %s: use 1 to %d ASCII letters, digits, dots and hyphens"
                            .formatted(quote(name), what, MAX_LENGTH));
        }
        return normal;
    }

    private static boolean isNormal(String name) {
        boolean valid = !name.isEmpty() && name.length() <= MAX_LENGTH;
        for (int i = 0; valid && i < name.length(); i++) {
            char c = name.charAt(i);
            valid = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-' || c == '.';
        }
        return valid;
    }

    /** Makes any text short and harmless enough for a message. */
    static String quote(String text) {
        String start = text.length() > 60 ? text.substring(0, 60) + "..." : text;
        return "'" + start.replaceAll("[\\p{C}\\p{Zl}\\p{Zp}]", "?") + "'";
    }
}
