package dev.ratelimit.spring.web;

import static java.util.Objects.requireNonNullElse;

import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import jakarta.servlet.http.HttpServletResponse;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URLDecoder;
import java.nio.charset.Charset;
import java.util.Collections;
import java.util.Enumeration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.MediaType;
import org.springframework.util.LinkedMultiValueMap;
import org.springframework.util.MultiValueMap;
import org.springframework.util.StringUtils;
import org.springframework.web.util.WebUtils;

/**
 * A form post whose fields and whose bytes can both be read. A container gives up the bytes when it is asked for a
 * field, so a limit by form field would leave a handler that checks a signature with an empty body.
 */
final class FormRequest extends HttpServletRequestWrapper {

    /** Tomcat's default. A form that declares a greater length is left to the container, with its own limits. */
    private static final int MAX_BYTES = 2 << 20;

    private static final int MAX_FIELDS = 10_000;

    private final byte[] body;
    private final Charset charset;
    private final MultiValueMap<String, String> fields = new LinkedMultiValueMap<>();
    private final ServletInputStream stream;

    private FormRequest(HttpServletRequest request, byte[] body, Charset charset) {
        super(request);
        this.body = body;
        this.charset = charset;
        this.stream = new Replay(new ByteArrayInputStream(body));
        for (String pair : StringUtils.tokenizeToStringArray(new String(body, charset), "&", false, true)) {
            String[] parts = pair.split("=", 2);
            fields.add(decode(parts[0]), parts.length == 1 ? "" : decode(parts[1]));
        }
    }

    /**
     * Returns the request itself unless it is a form post, unread so far, that a limit takes a field from.
     *
     * @return null after answering 413, for a form that turns out too large once the container can no longer take it
     */
    static @Nullable HttpServletRequest where(
            List<Match> matches, HttpServletRequest request, HttpServletResponse response) throws IOException {
        boolean needed = false;
        for (Match match : matches) {
            needed |= match.charge() != Match.Charge.EXCLUDED && match.policy().readsParameters();
        }
        if (!needed
                || !request.getMethod().equals("POST")
                || !StringUtils.startsWithIgnoreCase(
                        request.getContentType(), MediaType.APPLICATION_FORM_URLENCODED_VALUE)
                || request.getContentLengthLong() == 0
                || request.getContentLengthLong() > MAX_BYTES
                || WebUtils.getNativeRequest(request, FormRequest.class) != null) {
            return request;
        }
        Charset charset;
        byte[] body;
        try {
            charset = Charset.forName(requireNonNullElse(request.getCharacterEncoding(), "UTF-8"));
            // Asking for the stream keeps the container from parsing the body. If it has done so, nothing is read here.
            body = request.getInputStream().readNBytes(MAX_BYTES + 1);
            if (isParsedAlready(request)) {
                return request;
            }
        } catch (IllegalArgumentException | IllegalStateException unknownCharsetOrReaderInUse) {
            return request;
        }
        if (body.length > MAX_BYTES
                || IntStream.range(0, body.length).filter(i -> body[i] == '&').count() >= MAX_FIELDS) {
            response.setStatus(HttpServletResponse.SC_REQUEST_ENTITY_TOO_LARGE);
            response.setContentType(MediaType.TEXT_PLAIN_VALUE);
            response.getOutputStream().print("This form may have at most 2 MB and " + MAX_FIELDS + " fields.");
            return null;
        }
        return new FormRequest(request, body, charset);
    }

    @Override
    public Map<String, String[]> getParameterMap() {
        Map<String, String[]> all = new LinkedHashMap<>(super.getParameterMap());
        fields.forEach(
                (name, values) -> all.merge(name, values.toArray(String[]::new), StringUtils::concatenateStringArrays));
        return Collections.unmodifiableMap(all);
    }

    @Override
    public Enumeration<String> getParameterNames() {
        return Collections.enumeration(getParameterMap().keySet());
    }

    @Override
    public String @Nullable [] getParameterValues(String name) {
        List<String> values = fields.get(name);
        return StringUtils.concatenateStringArrays(
                super.getParameterValues(name), values == null ? null : values.toArray(String[]::new));
    }

    @Override
    public @Nullable String getParameter(String name) {
        String ofQuery = super.getParameter(name);
        return ofQuery != null ? ofQuery : fields.getFirst(name);
    }

    @Override
    public ServletInputStream getInputStream() {
        return stream;
    }

    @Override
    public BufferedReader getReader() {
        return new BufferedReader(new InputStreamReader(new ByteArrayInputStream(body), charset));
    }

    /** MockMvc's request, and a wrapper that caches, have the fields and the bytes at once. */
    private static boolean isParsedAlready(HttpServletRequest request) {
        String query = request.getQueryString();
        int inQuery = query == null ? 0 : StringUtils.tokenizeToStringArray(query, "&").length;
        return request.getParameterMap().values().stream()
                        .mapToInt(values -> values.length)
                        .sum()
                > inQuery;
    }

    /** A broken escape stays as it was sent. */
    private String decode(String text) {
        try {
            return URLDecoder.decode(text, charset);
        } catch (IllegalArgumentException malformed) {
            return text;
        }
    }

    private static final class Replay extends ServletInputStream {

        private final ByteArrayInputStream bytes;

        Replay(ByteArrayInputStream bytes) {
            this.bytes = bytes;
        }

        @Override
        public int read() {
            return bytes.read();
        }

        @Override
        public int read(byte[] buffer, int offset, int length) {
            return bytes.read(buffer, offset, length);
        }

        @Override
        public boolean isFinished() {
            return bytes.available() == 0;
        }

        @Override
        public boolean isReady() {
            return true;
        }

        @Override
        public void setReadListener(ReadListener listener) {
            try {
                listener.onDataAvailable();
                listener.onAllDataRead();
            } catch (IOException e) {
                listener.onError(e);
            }
        }
    }
}
