package dev.ratelimit.spring.internal.policy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.ratelimit.fixtures.Fuzz;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

class BodyCostTest {

    private static final List<String> TEXT =
            List.of("\"", "\\", "{", "}", "[", ":", "\n", "é", "7", "{\"a\":{\"b\":1}}", "x".repeat(200));

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"a":{"b":5e2}}                          | 500
            [{"a":{"b":1}},{"a":{"b":2}}]            | 2
            {"a":{"b":5}}~data: [DONE]               | 5
            id: 7~: a "comment~data: {"a":{"b":5}}   | 5
            data: {"x":{"y":"cut~data: {"a":{"b":5}} | 5
            {"a":{"b":5}}{"a":null}{"a":{"b":null}}  | 5
            {"x":{"a":{"b":5}}}                      | 0
            {"a":{"b":"5"}}                          | 0
            {"a":{"b":-5}}                           | 0
            {"a":{"b":1.5}}                          | 0
            {"a":{"b":5                              | 0
            """)
    void readsTheLastWholeNumberAtItsPath(String body, long expected) {
        assertThat(total(body.replace('~', '\n'), new Random(0))).isEqualTo(expected);
    }

    @Test
    void findsWhatJacksonFindsHoweverTheStreamIsCut() {
        AtomicInteger found = new AtomicInteger();
        Fuzz.run(5_000, random -> {
            JsonMapper mapper = JsonMapper.shared();
            StringBuilder stream = new StringBuilder();
            long expected = 0;
            for (int i = random.nextInt(4); i >= 0; i--) {
                String json = (random.nextBoolean() ? mapper.writer() : mapper.writerWithDefaultPrettyPrinter())
                        .writeValueAsString(object(random, 3));
                JsonNode number = mapper.readTree(json).at("/a/b");
                expected = number.isNumber() ? number.asLong() : expected;
                stream.append(
                        random.nextBoolean()
                                ? json + "\n"
                                : "event: x\ndata: " + json.replace("\n", "\ndata: ") + "\n\n");
            }
            found.addAndGet(expected > 0 ? 1 : 0);

            assertThat(total(stream.toString(), random)).as("%s", stream).isEqualTo(expected);
        });
        assertThat(found).hasValueGreaterThan(200);
    }

    @Test
    void noTextMakesItFailOrMissTheNextEvent() {
        Fuzz.run(
                5_000,
                random -> assertThat(total(Fuzz.text(random, TEXT, 40), random)).isNotNegative());
        assertThat(total("[".repeat(100_000) + "]".repeat(100_000) + "{\"a\":{\"b\":5}}", new Random(0)))
                .isEqualTo(5);
    }

    @ParameterizedTest
    @ValueSource(strings = {"a..b", "a +", "a, b", "$.a", "a[0]", "a b", "a+b+c+d+e+f+g+h+i"})
    void aPathThatIsNoFieldIsRefused(String path) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> BodyCost.fields(path))
                .withMessageContaining(path);
    }

    private static long total(String body, Random random) {
        BodyCost cost = new BodyCost(Unit.of("tokens"), "a.b");
        byte[] bytes = body.getBytes(UTF_8);
        int at = 0;
        while (at < bytes.length) {
            int length = Math.min(1 + random.nextInt(9), bytes.length - at);
            cost.read(ByteBuffer.wrap(bytes, at, length));
            at += length;
        }
        return cost.total();
    }

    private static Map<String, Object> object(Random random, int depth) {
        Map<String, Object> members = new HashMap<>();
        for (String name : List.of("a", "b", "ab", Fuzz.text(random, TEXT, 3))) {
            switch (random.nextInt(5)) {
                case 0 -> members.put(name, random.nextInt(100_000));
                case 1 -> members.put(name, Fuzz.text(random, TEXT, 5));
                case 2 -> members.put(name, List.of(true, Fuzz.text(random, TEXT, 2)));
                default -> members.put(name, depth == 0 ? null : object(random, depth - 1));
            }
        }
        return members;
    }
}
