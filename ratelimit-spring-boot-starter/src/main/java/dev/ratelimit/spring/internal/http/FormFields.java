package dev.ratelimit.spring.internal.http;

import java.net.URLDecoder;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;

/** Reads a query or a URL-encoded form. */
public final class FormFields {

    private FormFields() {}

    /** Passes on each name and value. A broken escape stays as it was sent. */
    public static void forEach(String text, Charset charset, BiConsumer<String, String> fields) {
        for (int start = 0, end; start < text.length(); start = end + 1) {
            end = text.indexOf('&', start);
            end = end < 0 ? text.length() : end;
            if (end > start) {
                String pair = text.substring(start, end);
                int equals = pair.indexOf('=');
                fields.accept(
                        decode(equals < 0 ? pair : pair.substring(0, equals), charset),
                        equals < 0 ? "" : decode(pair.substring(equals + 1), charset));
            }
        }
    }

    /** Tells whether Spring may bind a field of this name to the one that is wanted, as it does "User", "user[]" and "!user". */
    public static boolean isNamed(String sent, String wanted) {
        int start = sent.startsWith("!") ? 1 : 0;
        int end = start + wanted.length();
        return sent.regionMatches(true, start, wanted, 0, wanted.length())
                && (end == sent.length() || (sent.charAt(end) == '[' && sent.indexOf(']', end) == sent.length() - 1));
    }

    static List<String> values(String text, Charset charset, String wanted) {
        List<String> values = new ArrayList<>(1);
        forEach(text, charset, (name, value) -> {
            if (isNamed(name, wanted)) {
                values.add(value);
            }
        });
        return values;
    }

    private static String decode(String text, Charset charset) {
        try {
            return URLDecoder.decode(text, charset);
        } catch (IllegalArgumentException malformed) {
            return text;
        }
    }
}
