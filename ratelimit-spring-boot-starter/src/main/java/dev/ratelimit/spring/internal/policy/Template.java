package dev.ratelimit.spring.internal.policy;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.json.JsonWriter;
import org.springframework.util.Assert;
import org.springframework.util.MimeType;
import org.springframework.util.MimeTypeUtils;
import org.springframework.util.ObjectUtils;

/** Text with placeholders, compiled once. Each value is escaped for where it lands. */
public final class Template {

    private static final int MAX_LENGTH = 16_384;
    private static final Pattern PLACEHOLDER =
            Pattern.compile("(?<!\\$)\\{ ?([a-zA-Z][\\w.-]{0,40}) ?(?:: ?([a-zA-Z][\\w-]{0,20}) ?)?}");
    private static final Pattern UNCLOSED = Pattern.compile(
            "(?i)(?<!\\$)\\{(limit|remaining|used|cost|name|message|reset|wait|period)(:[a-z]+)?(?![\\w.-]| ?[:}])");

    /** Where a value lands. */
    private enum Context {
        HEADER,
        TEXT,
        JSON_STRING,
        JSON_VALUE,
        MARKUP
    }

    /** Literal text, and the placeholder that follows it. */
    private record Piece(String before, Placeholder placeholder, Placeholder.Form form, Context context) {}

    private final List<Piece> pieces = new ArrayList<>();
    private final String source;
    private final String end;
    private final String contentType;

    private Template(String text, Context outer, String contentType) {
        if (text.length() > MAX_LENGTH) {
            throw new IllegalArgumentException("a template has at most " + MAX_LENGTH + " characters");
        }
        Matcher unclosed = UNCLOSED.matcher(text);
        if (unclosed.find()) {
            throw new IllegalArgumentException("the placeholder " + unclosed.group() + " lacks its closing brace");
        }
        this.source = text;
        this.contentType = contentType;
        Matcher found = PLACEHOLDER.matcher(text);
        Context context = outer;
        int from = 0;
        while (found.find()) {
            String before = text.substring(from, found.start());
            context = after(before, context);
            if (context == Context.JSON_STRING && endsInsideEscape(before)) {
                throw new IllegalArgumentException(
                        "the backslash before " + found.group() + " would change the value. Remove it, or write two");
            }
            pieces.add(piece(before, found, context));
            from = found.end();
        }
        end = text.substring(from);
        if (after(end, context) == Context.JSON_STRING) {
            throw new IllegalArgumentException("the JSON has a string that does not end. Check its quotes");
        }
    }

    public static Template ofHeader(String text) {
        if (!text.chars().allMatch(Template::fitsHeader)) {
            throw new IllegalArgumentException("a header's value may have only printable ASCII characters");
        }
        return new Template(text, Context.HEADER, "");
    }

    public static Template ofMessage(String text) {
        Template message = new Template(text, Context.TEXT, "");
        if (message.uses(Placeholder.MESSAGE)) {
            throw new IllegalArgumentException(
                    "a message cannot contain {message}, which is the message itself. Use it in 'template' or in a header");
        }
        return message;
    }

    /** Without a content type, it is JSON, XML or plain text by the way it begins. */
    public static Template ofBody(String text, @Nullable String contentType) {
        MimeType mime = mimeType(contentType != null ? contentType.strip() : typeOf(text.stripLeading()));
        boolean json = mime.getSubtype().endsWith("json");
        return new Template(
                text,
                json ? Context.JSON_VALUE : mime.getSubtype().matches(".*(xml|html)") ? Context.MARKUP : Context.TEXT,
                (json && mime.getCharset() == null ? mime : new MimeType(mime, UTF_8)).toString());
    }

    /** A body's content type. */
    public String contentType() {
        return contentType;
    }

    /** Returns null for a header whose figure is not known. In JSON such a figure is null, and in text it is empty. */
    public @Nullable String render(Figures figures) {
        StringBuilder text = new StringBuilder();
        for (Piece piece : pieces) {
            Object value = piece.placeholder().value(figures, piece.form());
            if (value == null && piece.context() == Context.HEADER) {
                return null;
            }
            text.append(piece.before()).append(escaped(value, piece.context()));
        }
        return text.append(end).toString();
    }

    @Override
    public String toString() {
        return source;
    }

    boolean uses(Placeholder placeholder) {
        return pieces.stream().anyMatch(piece -> piece.placeholder() == placeholder);
    }

    private static MimeType mimeType(String text) {
        try {
            MimeType type = MimeTypeUtils.parseMimeType(text);
            Assert.isTrue(type.isConcrete() && text.chars().allMatch(Template::fitsHeader), "it cannot be sent");
            return type;
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(
                    "'" + text + "' is not a content type. Write one such as application/json", e);
        }
    }

    private static String typeOf(String body) {
        if (body.matches("(?s)\\{\\s*[\"}].*|\\[\\s*[\\[{\"].*")) {
            return "application/json";
        }
        if (body.matches("(?is)<(!doctype )?html.*")) {
            return "text/html";
        }
        return body.startsWith("<") ? "application/xml" : "text/plain";
    }

    /** Tells whether JSON text ends in an escape sequence that is not complete. */
    private static boolean endsInsideEscape(String literal) {
        return literal.replace("\\\\", "_").matches("(?s).*\\\\(u\\p{XDigit}{0,3})?");
    }

    private static String escaped(@Nullable Object value, Context context) {
        String text = value == null ? "" : value.toString();
        return switch (context) {
            case TEXT -> text;
            case HEADER -> text.chars().allMatch(Template::fitsHeader) ? text : text.replaceAll("[^ -~]", "?");
            case JSON_VALUE -> value == null ? "null" : JsonWriter.standard().writeToString(value);
            case JSON_STRING -> {
                String quoted = JsonWriter.standard().writeToString(text);
                yield quoted.substring(1, quoted.length() - 1);
            }
            case MARKUP ->
                text.replace("&", "&amp;")
                        .replace("<", "&lt;")
                        .replace(">", "&gt;")
                        .replace("\"", "&quot;")
                        .replace("'", "&#39;");
        };
    }

    private static boolean fitsHeader(int c) {
        return c >= ' ' && c <= '~';
    }

    /** Follows JSON's strings through literal text. */
    private static Context after(String literal, Context start) {
        Context context = start;
        for (int i = 0; i < literal.length(); i++) {
            if (context == Context.JSON_STRING && literal.charAt(i) == '\\') {
                i++;
            } else if (literal.charAt(i) == '"' && (context == Context.JSON_STRING || context == Context.JSON_VALUE)) {
                context = context == Context.JSON_STRING ? Context.JSON_VALUE : Context.JSON_STRING;
            }
        }
        return context;
    }

    private static Piece piece(String before, Matcher found, Context context) {
        try {
            Placeholder placeholder = ObjectUtils.caseInsensitiveValueOf(Placeholder.values(), found.group(1));
            if (found.group(2) == null) {
                boolean number = context == Context.HEADER || context == Context.JSON_VALUE;
                return new Piece(
                        before, placeholder, number ? Placeholder.Form.SECONDS : Placeholder.Form.WORDS, context);
            }
            Placeholder.Form form = ObjectUtils.caseInsensitiveValueOf(Placeholder.Form.values(), found.group(2));
            Assert.isTrue(placeholder.takes(form), "no such form");
            return new Piece(before, placeholder, form, context);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(
                    found.group()
                            + " is not a placeholder. Use {limit}, {remaining}, {used}, {cost}, {name}, {message}, {reset}, {wait}"
                            + " or {period}. The last three take :seconds, :decimal, :millis or :duration; {reset} and {wait} also :epoch or :iso",
                    e);
        }
    }
}
