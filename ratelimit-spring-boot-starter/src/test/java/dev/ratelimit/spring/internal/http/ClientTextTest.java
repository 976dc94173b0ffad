package dev.ratelimit.spring.internal.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.fixtures.Fuzz;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Reading what a client sends: the right values, in time that grows no faster than the text. */
class ClientTextTest {

    private static final List<String> NAMES = List.of("a", "b", "A", "a.b", "c\"}", "");

    @ParameterizedTest
    @CsvSource({
        "64:ff9b::203.0.113.7",
        "64:ff9b::cb00:7107",
        "[64:ff9b::203.0.113.7]:443",
        "64:ff9b:1:2::203.0.113.7",
        "::ffff:203.0.113.7",
        "::ffff:cb00:7107",
        "::ffff:0:203.0.113.7",
        "::203.0.113.7",
        "2002:cb00:7107:5::1",
        "2001:0:4136:e378:8000:63bf:34ff:8ef8"
    })
    void anIpv4AddressIsItselfInEveryWrapping(String wrapped) {
        assertThat(Addresses.group(wrapped)).isEqualTo("203.0.113.7");
    }

    @Test
    void aSigmaFoldsAsTheJdkLowersIt() {
        for (String name : List.of("ΟΔΥΣΣΕΑΣ", "οδυσσεασ", "Σ", "ΣΑΣ ΣΑΣ@example.gr")) {
            assertThat(CallerIds.fold(name))
                    .isEqualTo(name.toUpperCase(Locale.ROOT).toLowerCase(Locale.ROOT));
        }
    }

    @Test
    void jsonYieldsWhatJacksonFindsUnderTheName() {
        AtomicInteger found = new AtomicInteger();
        Fuzz.run(20_000, random -> {
            JsonMapper mapper = JsonMapper.shared();
            String json = (random.nextBoolean() ? mapper.writer() : mapper.writerWithDefaultPrettyPrinter())
                    .writeValueAsString(Map.of("a", value(random, 4)));
            List<String> expected = new ArrayList<>();
            collect(mapper.readTree(json), "", expected);
            found.addAndGet(expected.size());
            assertThat(new BodyFields("application/json", null, json.getBytes(UTF_8), 1).values("a.b"))
                    .as(json)
                    .isEqualTo(expected);
        });
        assertThat(found).hasValueGreaterThan(1000);
    }

    @Test
    void noTextMakesTheReadersFail() {
        List<String> pieces = List.of(
                "{", "}", "[", "]", "\"", "'", "\\", "\\u00", "a", ":", ",", "/*", "*/", "//", "\n", "null", "&", "=",
                "%", "%zz", "\0");
        Fuzz.run(50_000, random -> {
            String text = Fuzz.text(random, pieces, 14);
            assertThat(new BodyFields(
                                    "application/x-www-form-urlencoded; charset=" + text,
                                    null,
                                    text.getBytes(UTF_8),
                                    99)
                            .values("a"))
                    .hasSizeLessThanOrEqualTo(text.length());
        });
    }

    /** Bytes allocated stand in for time, which a busy machine would distort. */
    @ParameterizedTest
    @ValueSource(strings = {"\uFDFA", "\u0316\u0F73\u05B0", "[", "{\"a\":", "\"a\":1,", "\u00DF", "9"})
    void aHugeValueCostsLittleMoreThanItsLength(String piece) {
        String text = piece.repeat(2_000_000 / piece.getBytes(UTF_8).length);
        byte[] json = ("{\"a\":" + text).getBytes(UTF_8);
        var threads = (com.sun.management.ThreadMXBean) java.lang.management.ManagementFactory.getThreadMXBean();
        long before = threads.getCurrentThreadAllocatedBytes();

        assertThat(CallerIds.fold(text).length()).isLessThan(text.length() + 5_000);
        new BodyFields("application/json", null, json, 1).values("b");

        assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(60_000_000);
    }

    private static Object value(Random random, int depth) {
        int kind = random.nextInt(depth == 0 ? 3 : 7);
        if (kind < 3) {
            return List.<Object>of("x\\\"\n\u00E9{", random.nextInt(99), true).get(kind);
        }
        Map<String, Object> members = new LinkedHashMap<>();
        random.ints(random.nextInt(4), 0, NAMES.size())
                .forEach(i -> members.put(NAMES.get(i), value(random, depth - 1)));
        return kind == 3 ? List.copyOf(members.values()) : members;
    }

    private static void collect(JsonNode node, String path, List<String> values) {
        if (path.equalsIgnoreCase(".a.b") && (node.isObject() || (node.isArray() && node.isEmpty()))) {
            values.add("");
        } else if (node.isObject()) {
            node.properties().forEach(member -> collect(member.getValue(), path + "." + member.getKey(), values));
        } else if (node.isArray()) {
            node.forEach(element -> collect(element, path, values));
        } else if (path.equalsIgnoreCase(".a.b")) {
            values.add(node.asString());
        }
    }
}
