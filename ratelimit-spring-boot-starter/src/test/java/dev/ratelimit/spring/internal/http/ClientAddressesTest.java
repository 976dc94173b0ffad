package dev.ratelimit.spring.internal.http;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.spring.internal.container.ServletConnection;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.logging.Logger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.mock.web.MockHttpServletRequest;

class ClientAddressesTest {

    /** A certain address may exempt its client, and a proxy's is never banned by rule. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            # peer      | header          | value                  | client        | certain | proxy
            192.0.2.1   |                 |                        | 192.0.2.1     | true    | false
            192.0.2.1   | X-Forwarded-For | 192.0.2.9              | 192.0.2.1     | false   | false
            192.168.0.1 |                 |                        | 192.168.0.1   | true    | false
            192.168.0.1 | X-Forwarded-For | 192.0.2.9              | 192.168.0.1   | false   | true
            192.168.0.1 | Forwarded       | for=192.0.2.9          | 192.168.0.1   | false   | true
            192.168.0.1 | X-Real-IP       | 192.0.2.9              | 192.168.0.1   | false   | true
            10.0.0.2    |                 |                        | 10.0.0.2      | true    | false
            10.0.0.2    | X-Forwarded-For | 192.0.2.9:80, 10.0.0.3 | 192.0.2.9     | true    | false
            10.0.0.2    | X-Forwarded-For | 10.0.0.4, 10.0.0.3     | 10.0.0.4      | true    | false
            10.0.0.2    | X-Forwarded-For | , 10.0.0.3             | 10.0.0.3      | false   | true
            10.0.0.2    | X-Forwarded-For | [2001:db8::1]:443      | 2001:db8::/64 | true    | false
            10.0.0.2    | X-Forwarded-For | ::1                    | ::/64         | true    | false
            10.0.0.2    | X-Forwarded-For | unknown                | 10.0.0.2      | false   | true
            10.0.0.2    | Fly-Client-IP   | 192.0.2.9              | 10.0.0.2      | false   | true
            a.socket    |                 |                        | unknown       | true    | true
            """)
    void theClientOfARequest(String peer, String header, String value, String id, boolean certain, boolean proxy) {
        ClientAddresses addresses = new ClientAddresses(List.of("10.0.0.0/8"), null);
        Connection connection = connection(peer, header, value);

        ClientAddresses.Client client = addresses.of(connection);

        assertThat(client.id()).isEqualTo(id);
        assertThat(addresses.isCertain(client, connection)).as("certain").isEqualTo(certain);
        assertThat(addresses.isProxy(client, connection)).as("a proxy").isEqualTo(proxy);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            Forwarded                 | proto=https;for="[2001:db8::1]:80"     | 2001:db8::/64
            Forwarded                 | host="a;for=192.0.2.8";for=192.0.2.9   | 10.0.0.2
            CloudFront-Viewer-Address | 2001:db8:0:0:0:0:0:1:443               | 2001:db8::/64
            """)
    void aChosenHeaderIsReadInItsOwnForm(String header, String value, String id) {
        assertThat(new ClientAddresses(List.of("10.0.0.0/8"), header)
                        .of(connection("10.0.0.2", header, value))
                        .id())
                .isEqualTo(id);
    }

    @Test
    void theHeaderIsReadFor32Hops() {
        ClientAddresses addresses = new ClientAddresses(List.of("10.0.0.0/8"), null);

        assertThat(List.of(31, 32))
                .map(hops -> addresses
                        .of(connection("10.0.0.2", "X-Forwarded-For", "192.0.2.9" + ",10.0.0.3".repeat(hops)))
                        .id())
                .containsExactly("192.0.2.9", "10.0.0.3");
    }

    @Test
    void anAddressThatTheServerResolvedCountsOnlyWhereNoProxyIsListed() {
        Connection connection = new Connection() {
            @Override
            public String peer() {
                return "192.168.0.1";
            }

            @Override
            public List<String> headers(String name) {
                return List.of("192.168.0.7");
            }

            @Override
            public String resolvedByContainer() {
                return "192.168.0.7";
            }
        };
        ClientAddresses unlisted = new ClientAddresses(List.of(), null);

        assertThat(unlisted.of(connection).id()).isEqualTo("192.168.0.7");
        assertThat(unlisted.isProxy(unlisted.of(connection), connection)).isFalse();
        assertThat(new ClientAddresses(List.of("10.0.0.0/8"), null)
                        .of(connection)
                        .id())
                .isEqualTo("192.168.0.1");
    }

    /** After the first requests only samples are looked at, and a proxy that appears later must still be reported. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            # peer      | X-Forwarded-For | X-Real-IP | warning
            192.168.0.1 | 192.0.2.9       |           | Add its range to ratelimit.trusted-proxies
            192.168.0.1 |                 | 192.0.2.9 | trusted-proxies, and set ratelimit.client-address-header
            10.0.0.2    |                 | 192.0.2.9 | client-address-header: X-Real-IP
            10.0.0.2    | 192.0.2.8       | 192.0.2.9 | client-address-header: X-Real-IP
            10.0.0.2    | 192.0.2.9       | 192.0.2.9 |
            192.0.2.1   | 192.0.2.9       |           |
            """)
    void aHeaderThatIsIgnoredIsReportedOnce(String peer, String forwardedFor, String realIp, String warning) {
        ClientAddresses addresses = new ClientAddresses(List.of("10.0.0.0/8"), null);
        MockHttpServletRequest request = new MockHttpServletRequest();
        request.setRemoteAddr(peer);
        List<String> warnings = new ArrayList<>();
        Logger log = Logger.getLogger(ClientAddresses.class.getName());
        log.setFilter(entry -> !warnings.add(entry.getMessage()));
        try {
            IntStream.range(0, 1000).forEach(i -> addresses.of(new ServletConnection(request)));
            Optional.ofNullable(forwardedFor).ifPresent(value -> request.addHeader("X-Forwarded-For", value));
            Optional.ofNullable(realIp).ifPresent(value -> request.addHeader("X-Real-IP", value));
            IntStream.range(0, 600).forEach(i -> addresses.of(new ServletConnection(request)));
        } finally {
            log.setFilter(null);
        }

        assertThat(warnings).hasSize(warning == null ? 0 : 1).allMatch(text -> text.endsWith(warning));
    }

    private static Connection connection(String peer, String header, String value) {
        MockHttpServletRequest request = new MockHttpServletRequest();
        request.setRemoteAddr(peer);
        if (header != null) {
            request.addHeader(header, value);
        }
        return new ServletConnection(request);
    }
}
