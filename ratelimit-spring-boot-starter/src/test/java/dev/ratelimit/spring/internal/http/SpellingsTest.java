package dev.ratelimit.spring.internal.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.Caller;
import java.lang.reflect.Proxy;
import java.math.BigDecimal;
import java.time.DayOfWeek;
import java.time.LocalDate;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.convert.ApplicationConversionService;
import org.springframework.core.convert.TypeDescriptor;

/** The one spelling of a name or a value. {@code KeySpellingTest} has the way from a request. */
class SpellingsTest {

    private final KeySpellings spellings = new KeySpellings(ApplicationConversionService.getSharedInstance());

    @ParameterizedTest
    @ValueSource(strings = {"\u00a0", "\u0300", "\u036f", "\u200b"})
    void noAmountOfPaddingChangesAName(String pad) {
        String padding = pad.repeat(300);

        assertThat(CallerIds.fold(padding + "\u00c1NN" + padding)).isEqualTo("ann");
        assertThat(CallerIds.fold(padding)).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "ip, ' 203.0.113.7', 203.0.113.7",
        "ip, 203.0.113.7:80, 203.0.113.7",
        "ip, unknown, unknown",
        "param, Ann, ann",
        "param, \u00e1nn, ann",
        "param, '\u200b', '\u200b'",
        "account, Ann, Ann"
    })
    void onlyAnAddressOrAParameterIsRespelled(String kind, String id, String counted) {
        assertThat(CallerIds.asCounted(Caller.of(kind, id).withPlan("pro")))
                .isEqualTo(Caller.of(kind, counted).withPlan("pro"));
    }

    @Test
    void aValueIsReadAsItsTypeOrElseKept() {
        assertThat(converted("07", TypeDescriptor.collection(List.class, TypeDescriptor.valueOf(String.class))))
                .isEqualTo("07");
        assertThat(converted("7.0", TypeDescriptor.valueOf(long[].class))).isEqualTo("7");
        assertThat(converted("monday", TypeDescriptor.valueOf(DayOfWeek.class))).isEqualTo("MONDAY");
        assertThat(converted("07", TypeDescriptor.valueOf(Object.class))).isEqualTo("7");
        for (Class<?> type : List.of(Long.class, DayOfWeek.class, LocalDate.class)) {
            assertThat(converted("never", TypeDescriptor.valueOf(type))).isEqualTo("never");
        }
        assertThat(converted("07", TypeDescriptor.valueOf(LocalDate.class))).isEqualTo("07");
    }

    @Test
    void onlyAListIsSplitAtItsCommas() {
        assertThat(KeySpellings.items(List.of("a, b"), TypeDescriptor.valueOf(String[].class)))
                .containsExactly("a", "b");
        assertThat(KeySpellings.items(List.of("a, b"), TypeDescriptor.valueOf(String.class)))
                .containsExactly("a, b");
    }

    @Test
    void aNumberHasUpTo400Characters() {
        TypeDescriptor number = TypeDescriptor.valueOf(BigDecimal.class);

        assertThat(converted("7." + "0".repeat(398), number)).isEqualTo("7");
        assertThatThrownBy(() -> converted("7." + "0".repeat(399), number)).hasMessageContaining("at most 400");
    }

    @ParameterizedTest
    @CsvSource({
        "Basic YW5uOng=, ann",
        "bASIC   YW5uOng=, ann",
        "Basic Ong=, ''",
        "Basic YW5u,",
        "Basic !!!,",
        "Basic,",
        "Bearer YW5uOng=,"
    })
    void theNameInHttpBasic(String header, String name) {
        RequestView request = (RequestView) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {RequestView.class}, (proxy, method, arguments) -> header);

        assertThat(Credentials.basicName(request)).isEqualTo(name);
    }

    private String converted(String value, TypeDescriptor type) {
        return spellings.converted(value, type);
    }
}
