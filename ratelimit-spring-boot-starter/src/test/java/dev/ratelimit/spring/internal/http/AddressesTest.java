package dev.ratelimit.spring.internal.http;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.fixtures.Fuzz;
import dev.ratelimit.spring.internal.container.ServletConnection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.mock.web.MockHttpServletRequest;

class AddressesTest {

    private static final List<String> PIECES = List.of(
            "10.0.0.1",
            "203.0.113.7",
            "2001:db8::1",
            "::ffff:",
            "::",
            ":",
            ":80",
            ".",
            ",",
            ", ",
            " ",
            "[",
            "]",
            "%eth0",
            "256",
            "0",
            "f",
            "unknown",
            "\0",
            "\u0663",
            "-1",
            "/64",
            "\"");

    private final ClientAddresses addresses = new ClientAddresses(List.of("10.0.0.0/8"), null);

    @Test
    void nothingThatAClientPutsBeforeItsOwnAddressMatters() {
        Fuzz.run(
                20_000,
                random -> assertThat(client(Fuzz.text(random, PIECES, 12) + ", 192.0.2.9, 10.1.1.1"))
                        .isEqualTo("192.0.2.9"));
    }

    @Test
    void anyHeaderYieldsAnAddressInItsOneSpelling() {
        Set<String> seen = new HashSet<>();

        Fuzz.run(50_000, random -> {
            String client = client(Fuzz.text(random, PIECES, 7));
            assertThat(client).matches("(\\d{1,3}\\.){3}\\d{1,3}|[0-9a-f:]+/64").isEqualTo(Addresses.group(client));
            if (seen.size() < 100) {
                seen.add(client);
            }
        });

        assertThat(seen).contains("10.0.0.2", "203.0.113.7", "2001:db8::/64");
    }

    @ParameterizedTest
    @CsvSource({
        "172.16.0.0/12,  172.31.255.255,    true",
        "172.16.0.0/12,  172.32.0.0,        false",
        "0.0.0.0/0,      203.0.113.7,       true",
        "0.0.0.0/0,      ::1,               false",
        "192.0.2.7,      ::ffff:192.0.2.7,  true",
        "192.0.2.7,      192.0.2.6,         false",
        "fc00::/7,       fdff::1,           true",
        "fc00::/7,       fe80::1%eth0,      false"
    })
    void aRangeHoldsItsAddresses(String range, String address, boolean held) {
        assertThat(AddressRange.anyContains(List.of(AddressRange.parse(range)), Addresses.parse(address)))
                .isEqualTo(held);
    }

    private String client(String header) {
        MockHttpServletRequest request = new MockHttpServletRequest();
        request.setRemoteAddr("10.0.0.2");
        request.addHeader("X-Forwarded-For", header);
        return addresses.of(new ServletConnection(request)).id();
    }
}
