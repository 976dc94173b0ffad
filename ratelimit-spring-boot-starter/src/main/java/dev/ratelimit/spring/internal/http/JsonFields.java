package dev.ratelimit.spring.internal.http;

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

    /** Stands for an object or an empty array. Like any blank, it is no key, and a cost that cannot be read. */
    private static final String NO_VALUE = "";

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
                boolean tooDeep = open.size() > 2 * path.length() + 8;
                if (skipped == 0 && matched == path.length() + 1 && (c == '{' || tooDeep || closesNext())) {
                    values.accept(NO_VALUE);
                }
                if (skipped > 0 || matched == NO_MATCH || tooDeep) {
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
                boolean wanted = skipped == 0 && (isName || matched == path.length() + 1);
                String token = c == '"' || c == '\'' ? quoted(c, wanted) : bare(wanted);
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

    private boolean closesNext() {
        while (at < json.length() && json.charAt(at) <= ' ') {
            at++;
        }
        return json.startsWith("]", at);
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
    private @Nullable String bare(boolean wanted) {
        int start = at++;
        while (at < json.length() && json.charAt(at) > ' ' && ",:{}[]/".indexOf(json.charAt(at)) < 0) {
            at++;
        }
        String word = wanted ? json.substring(start, at) : "null";
        return word.equals("null") ? null : word.endsWith(".0") ? word.substring(0, word.length() - 2) : word;
    }

    private String quoted(char quote, boolean wanted) {
        int start = at + 1;
        for (at++; at < json.length() && json.charAt(at) != quote; at++) {
            at += json.charAt(at) == '\\' ? 1 : 0;
        }
        int end = Math.min(at++, json.length());
        return wanted ? unescaped(json.substring(start, end)) : "";
    }

    private static String unescaped(String text) {
        if (text.indexOf('\\') < 0) {
            return text;
        }
        StringBuilder plain = new StringBuilder(text.length());
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (c != '\\' || i + 1 == text.length()) {
                plain.append(c);
            } else if (text.charAt(++i) == 'u'
                    && i + 4 < text.length()
                    && text.substring(i + 1, i + 5).chars().allMatch(HexFormat::isHexDigit)) {
                plain.append((char) HexFormat.fromHexDigits(text, i + 1, i + 5));
                i += 4;
            } else {
                int known = "bfnrt".indexOf(text.charAt(i));
                plain.append(known < 0 ? text.charAt(i) : "\b\f\n\r\t".charAt(known));
            }
        }
        return plain.toString();
    }
}
