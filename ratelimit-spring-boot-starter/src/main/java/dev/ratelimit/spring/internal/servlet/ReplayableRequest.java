package dev.ratelimit.spring.internal.servlet;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.spring.internal.container.FormLimits;
import dev.ratelimit.spring.internal.http.BodyFields;
import dev.ratelimit.spring.internal.http.FormFields;
import dev.ratelimit.spring.internal.policy.InvalidRequestException;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Enumeration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.util.LinkedMultiValueMap;
import org.springframework.util.MultiValueMap;
import org.springframework.util.StringUtils;

/**
 * A request whose body can be read for a key or a cost, and then again by the handler. A form keeps both its fields and
 * its bytes: a container gives up one for the other, which would leave a handler that checks a signature with nothing.
 */
final class ReplayableRequest extends HttpServletRequestWrapper {

    private final long maxBytes;
    private final Supplier<FormLimits> formLimits;
    private final MultiValueMap<String, String> form = new LinkedMultiValueMap<>();

    /** What has been read so far, and the stream that has the rest, if there is more. */
    private byte[] start = new byte[0];

    private @Nullable ServletInputStream rest;
    private boolean opened;
    private @Nullable BodyFields fields;
    private @Nullable InvalidRequestException tooLarge;
    private @Nullable ServletInputStream stream;
    private @Nullable BufferedReader reader;
    private boolean lent;

    ReplayableRequest(HttpServletRequest request, long maxBytes, Supplier<FormLimits> formLimits) {
        super(request);
        this.maxBytes = maxBytes;
        this.formLimits = formLimits;
    }

    /** HTTP/2 needs neither a length nor chunks. */
    static boolean mayHaveBody(HttpServletRequest request) {
        long length = request.getContentLengthLong();
        return length > 0
                || (length < 0
                        && (request.getHeader("Transfer-Encoding") != null
                                || !request.getProtocol().startsWith("HTTP/1")));
    }

    boolean wasRead() {
        return opened;
    }

    /**
     * A field's values, wherever they are.
     *
     * @throws InvalidRequestException if the body has fields, and is too large
     */
    List<String> values(String name) {
        boolean multipart = BodyFields.isMultipart(getContentType());
        List<String> values = multipart ? partsNamed(name) : new ArrayList<>();
        if (mayHaveBody(this)
                && (BodyFields.declaresFields(getContentType())
                        || BodyFields.mayHaveFields(
                                getContentType(), getCharacterEncoding(), readUpTo(BodyFields.PEEK_BYTES)))) {
            values.addAll(readFields().values(name));
        }
        if (!multipart) {
            // An earlier filter may have parsed the body.
            values.addAll(parameters(name));
        }
        return values;
    }

    /**
     * Lets the application's code read the body from its start.
     *
     * @throws InvalidRequestException if it tried to, and the body is too large
     */
    <T> @Nullable T lend(Function<HttpServletRequest, @Nullable T> borrower) {
        lent = true;
        tooLarge = null;
        try {
            T answer = borrower.apply(this);
            if (tooLarge != null) {
                throw tooLarge;
            }
            return answer;
        } finally {
            lent = false;
            stream = null;
            reader = null;
        }
    }

    @Override
    public ServletInputStream getInputStream() throws IOException {
        if (lent) {
            readFields();
        }
        if (stream == null) {
            stream = opened ? new ReplayedStream(start, rest) : super.getInputStream();
        }
        return stream;
    }

    @Override
    public BufferedReader getReader() throws IOException {
        if (reader == null) {
            reader = new BufferedReader(
                    new InputStreamReader(getInputStream(), requireNonNullElse(getCharacterEncoding(), "UTF-8")));
        }
        return reader;
    }

    @Override
    public Map<String, String[]> getParameterMap() {
        MultiValueMap<String, String> own = form();
        Map<String, String[]> all = new LinkedHashMap<>(super.getParameterMap());
        own.forEach(
                (name, values) -> all.merge(name, values.toArray(String[]::new), StringUtils::concatenateStringArrays));
        return Collections.unmodifiableMap(all);
    }

    @Override
    public Enumeration<String> getParameterNames() {
        return Collections.enumeration(getParameterMap().keySet());
    }

    @Override
    public String @Nullable [] getParameterValues(String name) {
        List<String> values = form().get(name);
        return StringUtils.concatenateStringArrays(
                super.getParameterValues(name), values == null ? null : values.toArray(String[]::new));
    }

    @Override
    public @Nullable String getParameter(String name) {
        String[] values = getParameterValues(name);
        return values == null || values.length == 0 ? null : values[0];
    }

    /** A form that is too large for us is left to the container, which keeps only its fields. */
    private MultiValueMap<String, String> form() {
        if (lent
                && fields == null
                && isFormPost()
                && getContentLengthLong() <= formLimits.get().maxBytes()) {
            readFields();
        }
        return form;
    }

    private boolean isFormPost() {
        return getMethod().equals("POST") && BodyFields.isForm(getContentType());
    }

    private BodyFields readFields() {
        if (fields == null) {
            FormLimits limits = isFormPost() ? formLimits.get() : new FormLimits(maxBytes, BodyFields.MAX_FORM_FIELDS);
            try {
                if (getContentLengthLong() > limits.maxBytes()
                        || readUpTo(limits.maxBytes() + 1).length > limits.maxBytes()) {
                    throw BodyFields.tooLarge(limits.maxBytes());
                }
                fields = new BodyFields(getContentType(), getCharacterEncoding(), start, limits.maxFields());
            } catch (InvalidRequestException e) {
                tooLarge = e;
                throw e;
            }
            if (isFormPost() && !isParsedAlready()) {
                fields.forEachFormField(form::add);
            }
        }
        return fields;
    }

    /** Asking for the stream keeps the container from parsing a form. If it has done so, there is nothing to read. */
    private byte[] readUpTo(long bytes) {
        try {
            if (!opened) {
                rest = super.getInputStream();
                opened = true;
            }
            if (rest != null && start.length < bytes) {
                byte[] more = rest.readNBytes((int) bytes - start.length);
                start = start.length == 0
                        ? more
                        : ByteBuffer.allocate(start.length + more.length)
                                .put(start)
                                .put(more)
                                .array();
                rest = start.length < bytes ? null : rest;
            }
        } catch (IllegalStateException readerInUse) {
            return start;
        } catch (IOException e) {
            // A container closes the stream when it has parsed a multipart body.
            if (!BodyFields.isMultipart(getContentType())) {
                throw new InvalidRequestException("The request's body cannot be read to its end.");
            }
            rest = null;
        }
        return start;
    }

    /** MockMvc's request, and a wrapper that caches, have the fields and the bytes at once. */
    private boolean isParsedAlready() {
        int inQuery = StringUtils.tokenizeToStringArray(getQueryString(), "&").length;
        return containerParameters().values().stream()
                        .mapToInt(values -> values.length)
                        .sum()
                > inQuery;
    }

    /** The container parses a multipart body, within its own limits. It must have had its chance before we read any. */
    private List<String> partsNamed(String name) {
        try {
            getParts();
        } catch (IOException | ServletException | RuntimeException unparsed) {
            // The handler gets the same exception if it asks for parts.
        }
        return parameters(name);
    }

    private List<String> parameters(String wanted) {
        List<String> found = new ArrayList<>();
        containerParameters().forEach((name, values) -> {
            if (FormFields.isNamed(name, wanted)) {
                found.addAll(Arrays.asList(values));
            }
        });
        return found;
    }

    private Map<String, String[]> containerParameters() {
        try {
            return super.getParameterMap();
        } catch (RuntimeException malformed) {
            return Map.of();
        }
    }
}
