package dev.ratelimit.spring.internal.policy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Caller;
import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Usage;
import dev.ratelimit.fixtures.Fuzz;
import dev.ratelimit.memory.MemoryStore;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.util.MimeType;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Seeded fuzzing of templates and keys. Any text is read or refused, and no value breaks out of its place. */
class ParsersTest {

    private static final List<String> TEMPLATE = List.of(
            "{",
            "}",
            ":",
            "\"",
            "\\",
            " ",
            "$",
            "[",
            "<",
            "\n",
            "é",
            "wait",
            "iso",
            "{message}",
            "{limit}",
            "{wait}",
            "{reset:iso}",
            "{period:decimal}",
            "{name}",
            "{used:millis}",
            "{\"a\":",
            "\u0000");
    private static final List<String> VALUE = List.of(
            "\"", "\\", "'", "<", ">", "&", "]]>", "\r\n", "\u0000", "\u007f", "\u2028", "é", "😀", "{wait}", "$1", "a",
            " ", "/");
    private static final List<String> KEY = List.of(
            "caller", "ip", "global", "route", "header:", "param:", "path:", "claim:", "bean:", "Query :", "X-Org",
            "a.b", ",", ", ", "[", "]", " ", "+", ":", "#", "é", "\n");

    private final Usage usage = new RateLimiter(new MemoryStore())
            .tryAcquire(Policy.of("p", Limit.builder("l", "5/min").build()), Caller.EVERYONE)
            .usage("l");

    @Test
    void anyTemplateIsRefusedOrCanBeRendered() {
        AtomicInteger rendered = new AtomicInteger();
        Fuzz.run(20_000, random -> {
            String text = Fuzz.text(random, TEMPLATE, 8);
            Figures figures = figures(random);
            Optional<Template> body = unlessRefused(() -> Template.ofBody(text, null));
            body.ifPresent(template -> assertThat(template.render(figures)).isNotNull());
            unlessRefused(() -> Template.ofMessage(text))
                    .ifPresent(template -> assertThat(template.render(figures)).isNotNull());
            unlessRefused(() -> Template.ofHeader(text))
                    .map(template -> template.render(figures))
                    .ifPresent(header -> {
                        assertThat(header).matches("[ -~]*");
                        rendered.incrementAndGet();
                    });
        });
        assertThat(rendered).hasValueGreaterThan(1_000);
    }

    @Test
    void aJsonParserReadsBackTheVeryMessage() {
        Fuzz.run(5_000, random -> {
            Figures figures = figures(random);
            String before = Fuzz.text(random, List.of("\"", "\\", "}", "a", " "), 4);
            String literal = JsonMapper.shared().writeValueAsString(before);
            String text = "{\"in\": " + literal.substring(0, literal.length() - 1)
                    + "{message}\", \"bare\": {message}, \"wait\": {wait:millis}}";

            JsonNode read =
                    JsonMapper.shared().readTree(Template.ofBody(text, null).render(figures));

            assertThat(read.get("in").asString()).isEqualTo(before + figures.message());
            assertThat(read.get("bare").asString()).isEqualTo(figures.message());
            assertThat(read.get("wait").toString())
                    .isEqualTo(figures.retryAfter()
                            .map(wait -> "" + wait.toMillis())
                            .orElse("null"));
        });
    }

    @Test
    void aJsonTemplateThatIsValidWithOneMessageIsValidWithAny() {
        List<String> pieces =
                List.of("\"", "\\", "\\u00", "\\u", "41", ",", "a", "{message}", "{message}", "{wait}", "{name}");
        AtomicInteger valid = new AtomicInteger();
        Fuzz.run(20_000, random -> {
            String text = Fuzz.text(random, List.of("", " ", "\n"), 1) + "[\"" + Fuzz.text(random, pieces, 5) + "\"]";
            Figures harmless = new Figures("n", usage, usage.remaining(), Optional.of(Duration.ofSeconds(41)), "ffff");
            unlessRefused(() -> Template.ofBody(text, null))
                    .ifPresent(template -> items(template.render(harmless)).ifPresent(count -> {
                        assertThat(template.contentType()).as(text).isEqualTo("application/json");
                        assertThat(items(template.render(figures(random))))
                                .as(text)
                                .hasValue(count);
                        valid.incrementAndGet();
                    }));
        });
        assertThat(valid).hasValueGreaterThan(1_000);
    }

    @Test
    void aContentTypeIsRefusedOrCanBeSentWithUtf8() {
        List<String> pieces =
                List.of(";", " ", ";charset=", "UTF-8", "latin1", ";a=", "\"", "\"\r\n\"", "\"é\"", "+json", "*", "/");
        AtomicInteger accepted = new AtomicInteger();
        Fuzz.run(20_000, random -> {
            String type = Fuzz.text(random, List.of("application/json", "Text/HTML", "text/", "*/*", ""), 1)
                    + Fuzz.text(random, pieces, 3);
            unlessRefused(() -> Template.ofBody("{}", type)).ifPresent(template -> {
                MimeType sent = MimeType.valueOf(template.contentType());
                assertThat(template.contentType()).matches("[ -~]+");
                assertThat(sent.isConcrete()).as(type).isTrue();
                assertThat(sent.getCharset()).as(type).isIn(null, UTF_8);
                accepted.incrementAndGet();
            });
        });
        assertThat(accepted).hasValueGreaterThan(500);
    }

    @Test
    void anySourceIsRefusedOrReadsBackFromOneLineOfText() {
        List<String> starts =
                List.of("param:", " Response_Body : ", "response-header:", "claim:", "bean:", "path:", "ip", "ip:");
        Set<Source.Type> types = EnumSet.complementOf(EnumSet.of(Source.Type.EXPRESSION));
        AtomicInteger accepted = new AtomicInteger();
        Fuzz.run(20_000, random -> {
            String text = Fuzz.text(random, starts, 1)
                    + Fuzz.text(random, List.of("a", "b.c", "+", " ", ".", "\n", "\u0000", ":", ""), 4);
            unlessRefused(() -> Optional.ofNullable(Source.parse(text, types)))
                    .flatMap(source -> source)
                    .ifPresent(source -> {
                        assertThat(Source.parse(source.toString(), types))
                                .as(text)
                                .isEqualTo(source);
                        assertThat(source.toString()).doesNotContainPattern("\\p{Cntrl}");
                        accepted.incrementAndGet();
                    });
        });
        assertThat(accepted).hasValueGreaterThan(1_000);
    }

    @Test
    void markupGetsNoTagOrQuoteFromAValue() {
        Template page = Template.ofBody("<a title='{message}'>{message}</a>", null);
        Fuzz.run(2_000, random -> assertThat(page.render(figures(random))).matches("<a title='([^<>'\"]*)'>\\1</a>"));
    }

    @Test
    void anyKeyIsRefusedOrReadsBackFromItsOwnText() {
        AtomicInteger combinations = new AtomicInteger();
        Fuzz.run(50_000, random -> {
            List<String> texts = Stream.generate(() -> Fuzz.text(random, KEY, 3))
                    .limit(1 + random.nextInt(2))
                    .toList();
            unlessRefused(() -> Key.parse(texts)).ifPresent(key -> {
                assertThat(Key.parse(List.of(key.toString()))).as("%s", texts).isEqualTo(key);
                combinations.addAndGet(key.parts().size() - 1);
            });
        });
        assertThat(combinations).hasValueGreaterThan(50);
    }

    /** How many items a JSON array has. Empty if the text is not one. */
    private static Optional<Integer> items(String json) {
        try {
            return Optional.of(JsonMapper.shared().readTree(json).size());
        } catch (JacksonException invalid) {
            return Optional.empty();
        }
    }

    private Figures figures(Random random) {
        return new Figures(
                "l",
                usage,
                random.nextBoolean() ? usage.remaining() : OptionalLong.empty(),
                random.nextBoolean() ? Optional.of(Duration.ofMillis(random.nextLong(1L << 40))) : Optional.empty(),
                Fuzz.text(random, VALUE, 6));
    }

    private static <T> Optional<T> unlessRefused(Supplier<T> parser) {
        try {
            return Optional.of(parser.get());
        } catch (IllegalArgumentException e) {
            assertThat(e)
                    .isExactlyInstanceOf(IllegalArgumentException.class)
                    .message()
                    .isNotBlank();
            return Optional.empty();
        }
    }
}
