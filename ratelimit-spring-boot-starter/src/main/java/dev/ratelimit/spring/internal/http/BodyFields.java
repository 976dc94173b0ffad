package dev.ratelimit.spring.internal.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.spring.internal.policy.InvalidRequestException;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.MediaType;
import org.springframework.util.StringUtils;

/**
 * The fields of a form or JSON body that is in memory. An application may read JSON whatever the client calls it, so
 * any body that begins like JSON is read as JSON too.
 */
public final class BodyFields {

    /** The most fields in a form. */
    public static final int MAX_FORM_FIELDS = 10_000;

    /** How many bytes {@link #mayHaveFields} needs to see. */
    public static final int PEEK_BYTES = 64;

    private static final Pattern OTHER_FORMAT = Pattern.compile("(?i)[^;]*(xml|yaml|cbor|smile|protobuf|msgpack)");

    private final @Nullable String form;
    private final Charset charset;

    /** The body in each charset in which an application may read it, and in which it begins like JSON. */
    private final List<String> json;

    /**
     * Reads a body.
     *
     * @param encoding the charset in which the server reads forms, if that is not simply the declared one
     * @throws InvalidRequestException if a form has too many fields
     */
    public BodyFields(@Nullable String contentType, @Nullable String encoding, byte[] body, int maxFormFields) {
        Charset declared = declaredCharset(contentType);
        charset = serversCharset(encoding, declared);
        json = jsonCharsets(declared, charset, body)
                .map(it -> new String(body, it))
                .distinct()
                .toList();
        form = isForm(contentType) ? new String(body, charset) : null;
        if (form != null && form.chars().filter(c -> c == '&').count() >= maxFormFields) {
            throw tooManyFields(maxFormFields);
        }
    }

    public static boolean isForm(@Nullable String contentType) {
        return StringUtils.startsWithIgnoreCase(contentType, MediaType.APPLICATION_FORM_URLENCODED_VALUE);
    }

    public static boolean isMultipart(@Nullable String contentType) {
        return StringUtils.startsWithIgnoreCase(contentType, "multipart/");
    }

    /** Tells whether Spring may read fields from a body in which we find none. It takes such formats wherever their library is. */
    static boolean areHidden(@Nullable String contentType, @Nullable String contentEncoding) {
        return (contentEncoding != null && !contentEncoding.equalsIgnoreCase("identity"))
                || (contentType != null && OTHER_FORMAT.matcher(contentType).lookingAt());
    }

    /** Tells whether the content type alone shows that the body has fields. */
    public static boolean declaresFields(@Nullable String contentType) {
        return isForm(contentType)
                || (contentType != null && contentType.toLowerCase(Locale.ROOT).contains("json"));
    }

    /** Tells from its first {@link #PEEK_BYTES} whether a body is worth reading. An upload is not. */
    public static boolean mayHaveFields(@Nullable String contentType, @Nullable String encoding, byte[] start) {
        if (declaresFields(contentType)) {
            return true;
        }
        Charset declared = declaredCharset(contentType);
        return jsonCharsets(declared, serversCharset(encoding, declared), start)
                .findAny()
                .isPresent();
    }

    public static InvalidRequestException tooManyFields(int most) {
        return new InvalidRequestException(413, "This form may have at most " + most + " fields.");
    }

    public static InvalidRequestException tooLarge(long maxBytes) {
        return new InvalidRequestException(413, "This request's body may have at most " + maxBytes + " bytes.");
    }

    /** A field's values. In JSON, dots in the name lead into nested objects. */
    public List<String> values(String name) {
        List<String> values = form == null ? new ArrayList<>(1) : FormFields.values(form, charset, name);
        for (String text : json) {
            JsonFields.find(text, name, value -> {
                // A value that does not survive one of several charsets was not written in that one.
                if (json.size() == 1 || value.indexOf('\uFFFD') < 0) {
                    values.add(value);
                }
            });
        }
        return values;
    }

    /** Passes on the fields of a form. */
    public void forEachFormField(BiConsumer<String, String> fields) {
        FormFields.forEach(requireNonNullElse(form, ""), charset, fields);
    }

    private static Charset declaredCharset(@Nullable String contentType) {
        try {
            return contentType == null || contentType.indexOf(';') < 0
                    ? UTF_8
                    : requireNonNullElse(MediaType.parseMediaType(contentType).getCharset(), UTF_8);
        } catch (IllegalArgumentException unknown) {
            return UTF_8;
        }
    }

    private static Charset serversCharset(@Nullable String encoding, Charset declared) {
        try {
            return encoding == null ? declared : Charset.forName(encoding);
        } catch (IllegalArgumentException unknown) {
            return UTF_8;
        }
    }

    /** Spring believes the declared charset, a reader the server's, and a library that is given the bytes neither. */
    private static Stream<Charset> jsonCharsets(Charset declared, Charset servers, byte[] body) {
        return Stream.of(detected(body), declared, servers).distinct().filter(charset -> beginsLikeJson(body, charset));
    }

    /** Blanks may be padding before it, and a slash a comment. */
    private static boolean beginsLikeJson(byte[] body, Charset charset) {
        String start = new String(body, 0, Math.min(body.length, PEEK_BYTES), charset)
                .replace('\uFEFF', ' ')
                .strip();
        return body.length > 0 && (start.isEmpty() || "{[/".indexOf(start.charAt(0)) >= 0);
    }

    /** Jackson finds UTF-16 and UTF-32 by a byte order mark or by zeros, whatever is declared. */
    private static Charset detected(byte[] body) {
        int head = body.length < 4 ? 0x01010101 : ByteBuffer.wrap(body).getInt();
        if (head >>> 16 == 0 || (head & 0xFFFF) == 0) {
            return Charset.forName(head >>> 16 == 0 ? "UTF-32BE" : "UTF-32LE");
        }
        if (head >>> 16 == 0xFEFF || head >>> 24 == 0) {
            return StandardCharsets.UTF_16BE;
        }
        if (head >>> 16 == 0xFFFE || (head & 0xFF0000) == 0) {
            return StandardCharsets.UTF_16LE;
        }
        return UTF_8;
    }
}
