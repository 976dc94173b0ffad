package dev.ratelimit.spring.internal.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.ratelimit.spring.internal.policy.InvalidRequestException;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A name that the application can read from a body and the limiter cannot is a way around a limit. */
class BodyFieldsTest {

    private static final String FORM = "application/x-www-form-urlencoded";

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {"user":"\\u0061n\\u006E"}         | ann
            {"\\u0075ser":"ann"}               | ann
            {"user":"\\u00zz"}                 | u00zz
            {"user":"a\\u006"}                 | au006
            {"user":"a\\/b"}                   | a/b
            {"user":7.0}                       | 7
            {"user":7.5}                       | 7.5
            {/* "user":"x" */"user":"ann"}     | ann
            /**/{'user':'ann'}                 | ann
            {user:ann}                         | ann
            [[[{"user":["ann"]}]]]             | ann
            """)
    void jsonIsReadAsALenientLibraryReadsIt(String json, String user) {
        assertThat(users("text/plain", json.getBytes(UTF_8))).containsExactly(user);
    }

    @Test
    void aLineCommentEndsWithItsLine() {
        assertThat(users(null, "{// \"user\":\"x\"\n\"user\":\"a\\bn\"}".getBytes(UTF_8)))
                .containsExactly("a\bn");
    }

    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16BE", "UTF-16LE", "UTF-32BE", "UTF-32LE"})
    void jsonIsFoundInAnUndeclaredCharset(String charset) {
        for (String start : List.of("", "\uFEFF", " ".repeat(100))) {
            byte[] body = (start + "{\"user\":\"änn\"}").getBytes(Charset.forName(charset));

            assertThat(BodyFields.mayHaveFields("text/plain", null, body)).isTrue();
            assertThat(users("text/plain", body)).containsExactly("änn");
        }
    }

    @Test
    void theServersCharsetWinsOverTheDeclaredOneInAForm() {
        byte[] body = "user=%E4nn".getBytes(ISO_8859_1);

        assertThat(users(FORM + ";charset=ISO-8859-1", body)).containsExactly("änn");
        assertThat(new BodyFields(FORM + ";charset=UTF-8", "ISO-8859-1", body, 9).values("user"))
                .containsExactly("änn");
        assertThat(new BodyFields(FORM + ";charset=no", "neither", "user=%C3%A4nn".getBytes(UTF_8), 9).values("user"))
                .containsExactly("änn");
    }

    @Test
    void aValueThatOneOfTheCharsetsGarblesIsLeftOut() {
        byte[] body = "{\"user\":\"änn\"}".getBytes(ISO_8859_1);

        assertThat(users("application/json;charset=ISO-8859-1", body)).containsExactly("änn");
        assertThat(users("application/json", body)).containsExactly("\uFFFDnn");
    }

    @Test
    void aFormFieldIsFoundUnderEachNameThatSpringBinds() {
        String form = "User=a&user[]=b&!user=c&user[0]=d%zz&user[0].x=no&username=no&user[=no&&=no&user";

        assertThat(new BodyFields(FORM, null, form.getBytes(UTF_8), 99).values("user"))
                .containsExactly("a", "b", "c", "d%zz", "");
    }

    @Test
    void aFormMayHaveAsManyFieldsAsTheBound() {
        List<String> fields = new ArrayList<>();
        new BodyFields(FORM, null, "a=1&&b".getBytes(UTF_8), 3)
                .forEachFormField((name, value) -> fields.add(name + ":" + value));

        assertThat(fields).containsExactly("a:1", "b:");
        assertThatExceptionOfType(InvalidRequestException.class)
                .isThrownBy(() -> new BodyFields(FORM, null, "a&b&c".getBytes(UTF_8), 2))
                .withMessageContaining("at most 2 fields");
    }

    @ParameterizedTest
    @CsvSource({
        "application/vnd.api+JSON,          ,         true,  false",
        "application/x-www-form-urlencoded, identity, true,  false",
        "application/json,                  gzip,     true,  true",
        "application/xml,                   ,         false, true",
        "image/png;name=xml,                ,         false, false",
        ",                                  ,         false, false"
    })
    void theHeadersTellWhetherABodyHasFields(String type, String encoding, boolean worthReading, boolean hidden) {
        assertThat(BodyFields.mayHaveFields(type, null, "upload".getBytes(UTF_8)))
                .isEqualTo(worthReading);
        assertThat(BodyFields.mayHaveFields(type, null, new byte[0])).isEqualTo(worthReading);
        assertThat(BodyFields.areHidden(type, encoding)).isEqualTo(hidden);
    }

    private static List<String> users(String contentType, byte[] body) {
        return new BodyFields(contentType, null, body, 9).values("user");
    }
}
