package dev.ratelimit.spring.internal.actuate;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Base64;
import java.util.stream.Stream;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.core.io.ClassPathResource;
import org.springframework.util.MimeType;

/** The console as one document, so that it needs no other path to be reachable. Only its own script and style may run. */
final class ConsolePage {

    private static final MimeType HTML = new MimeType("text", "html", UTF_8);

    private final byte[] html;
    private final String contentSecurityPolicy;

    ConsolePage() {
        String style = read("console.css");
        String script = Stream.of("dom.js", "server.js", "views.js", "changes.js", "console.js")
                .map(ConsolePage::read)
                .collect(joining("\n"));
        html = read("console.html")
                .replace("<style></style>", "<style>" + style + "</style>")
                .replace("<script type=\"module\"></script>", "<script type=\"module\">" + script + "</script>")
                .getBytes(UTF_8);
        contentSecurityPolicy = String.join(
                "; ",
                "default-src 'none'",
                "script-src " + hash(script),
                "style-src " + hash(style),
                "connect-src 'self'",
                "img-src data:",
                "base-uri 'none'",
                "form-action 'none'",
                "frame-ancestors 'none'",
                "require-trusted-types-for 'script'");
    }

    WebEndpointResponse<Object> serve(Exchange exchange) {
        exchange.setHeader("Content-Security-Policy", contentSecurityPolicy);
        exchange.setHeader("X-Frame-Options", "DENY");
        exchange.setHeader("Referrer-Policy", "same-origin");
        return new WebEndpointResponse<>(html, HTML);
    }

    /** A browser hashes the text with plain line feeds. */
    private static String read(String name) {
        try {
            return new ClassPathResource("console/" + name, ConsolePage.class)
                    .getContentAsString(UTF_8)
                    .replace("\r\n", "\n");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static String hash(String text) {
        try {
            byte[] hash = MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8));
            return "'sha256-" + Base64.getEncoder().encodeToString(hash) + "'";
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }
}
