package dev.ratelimit.spring.http;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HexFormat;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Finds every value that a JSON library could take for a field: under a repeated name, in any letter case, inside an
 * array, or in the lenient syntax that some accept. It never fails, and takes time in proportion to the text. No JSON
 * library is used, since Boot 3 and 4 have different ones, and each keeps only one of several values.
 */
final class JsonFields {

    private static final int NO_MATCH = -1;

    private final String json;
    private final String path;
    private int at;

    /** For each open container that can still lead to the field: how much of the path has been matched, and its bracket. */
    private final Deque<int[]> open = new ArrayDeque<>();

    /** The depth of the containers that are being passed over. */
    private int skipped;

    private JsonFields(String json, String path) {
        this.json = json;
        this.path = path;
    }

    static void find(String json, String path, Consumer<String> values) {
        new JsonFields(json, path).scan(values);
    }

    private void scan(Consumer<String> values) {
        int matched = 0;
        boolean isName = false;
        while (at < json.length()) {
            char c = json.charAt(at);
            if (c == '{' || c == '[') {
                at++;
                if (skipped > 0 || matched == NO_MATCH || open.size() > 2 * path.length() + 8) {
                    skipped++;
                } else {
                    open.push(new int[] {matched, c});
                    isName = c == '{';
                }
            } else if (c == '}' || c == ']' || c == ',') {
                at++;
                if (c != ',' && skipped > 0) {
                    skipped--;
                } else if (c != ',') {
                    open.poll();
                }
                if (skipped == 0) {
                    matched = open.isEmpty() ? 0 : open.peek()[0];
                    isName = !open.isEmpty() && open.peek()[1] == '{';
                }
            } else if (!skipBlank(c)) {
                String token = c == '"' || c == '\'' ? quoted(c) : bare();
                if (skipped == 0 && isName) {
                    matched = descend(matched, requireNonNullElse(token, "null"));
                    isName = false;
                } else if (skipped == 0 && matched == path.length() + 1 && token != null) {
                    values.accept(token);
                }
            }
        }
    }

    /** A name may hold dots itself. The result counts the dot after the name, or the end of the path, as one. */
    private int descend(int matched, String name) {
        int end = matched + name.length();
        return path.regionMatches(true, matched, name, 0, name.length())
                        && (end == path.length() || path.charAt(end) == '.')
                ? end + 1
                : NO_MATCH;
    }

    private boolean skipBlank(char c) {
        if (json.startsWith("/*", at) || json.startsWith("//", at)) {
            String close = json.charAt(at + 1) == '*' ? "*/" : "\n";
            int end = json.indexOf(close, at + 2);
            at = end < 0 ? json.length() : end + close.length();
            return true;
        }
        boolean blank = c <= ' ' || c == ':' || c == '\uFEFF';
        at += blank ? 1 : 0;
        return blank;
    }

    /** A number, a word, or null for JSON's null. A whole number has one spelling, as 7.0 and 7 are read alike. */
    private @Nullable String bare() {
        int start = at++;
        while (at < json.length() && json.charAt(at) > ' ' && ",:{}[]/".indexOf(json.charAt(at)) < 0) {
            at++;
        }
        String word = json.substring(start, at);
        return word.equals("null") ? null : word.endsWith(".0") ? word.substring(0, word.length() - 2) : word;
    }

    private String quoted(char quote) {
        StringBuilder text = new StringBuilder();
        for (at++; at < json.length() && json.charAt(at) != quote; at++) {
            char c = json.charAt(at);
            text.append(c == '\\' && at + 1 < json.length() ? unescaped(json.charAt(++at)) : c);
        }
        at++;
        return text.toString();
    }

    private char unescaped(char escape) {
        if (escape == 'u'
                && at + 4 < json.length()
                && json.substring(at + 1, at + 5).chars().allMatch(HexFormat::isHexDigit)) {
            at += 4;
            return (char) HexFormat.fromHexDigits(json, at - 3, at + 1);
        }
        int known = "bfnrt".indexOf(escape);
        return known < 0 ? escape : "\b\f\n\r\t".charAt(known);
    }
}
