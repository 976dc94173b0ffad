package dev.ratelimit.spring.internal.http;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.mock.env.MockEnvironment;
import org.springframework.web.util.pattern.PathPatternParser;

/** What the settings for addresses and paths stand for. */
class SettingsTest {

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            10.1.0.0/17          | 10.1.127.255     | 10.1.128.0
            10.1.2.3             | ::ffff:10.1.2.3  | 10.1.2.2
            ::ffff:10.0.0.0/104  | 10.255.0.1       | 11.0.0.0
            ::ffff:0.0.0.0/96    | 203.0.113.7      | 2001:db8::1
            2001:db8::/100       | 2001:db8::fff:1  | 2001:db8::1000:0
            0.0.0.0/0            | 203.0.113.7      | 2001:db8::1
            """)
    void aRangeHoldsTheSameAddressesPlainAndHashed(String range, String inside, String outside) {
        String hashed = HashedAddresses.hash(range);
        assertThat(HashedAddresses.hash(" " + hashed)).isEqualTo(hashed).doesNotContain(".", "::");

        for (String text : List.of(range, hashed)) {
            List<AddressRange> ranges = HashedAddresses.parse(List.of(text));
            assertThat(AddressRange.anyContains(ranges, Addresses.parse(inside)))
                    .as(text)
                    .isTrue();
            assertThat(AddressRange.anyContains(ranges, Addresses.parse(outside)))
                    .as(text)
                    .isFalse();
        }
    }

    @ParameterizedTest
    @CsvSource({
        "/api/**, /api, true",
        "/api/**, POST /api/orders/*, true",
        "/api/*, /api/*, true",
        "/api/**, /apis, false",
        "/api/*x, /api/y, false",
        "POST /api/**, /api/orders, false"
    })
    void onePathCoversAnother(String wide, String narrow, boolean covers) {
        Function<String, PathRule> rule = text -> PathRule.parse(text, PathPatternParser.defaultInstance::parse);

        assertThat(rule.apply(wide).covers(rule.apply(narrow))).isEqualTo(covers);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            server.port=8080                         | [/actuator/health]        | /actuator/ratelimit
            server.port=9090                         | []                        |
            server.port=0                            | []                        |
            endpoints.web.base-path=/                | [/health]                 | /ratelimit
            endpoints.web.path-mapping.ratelimit=/l/ | [/actuator/health]        | /actuator/l
            endpoint.health.group.up.additional-path=server:/up | [/actuator/health, /up] | /actuator/ratelimit
            """)
    void actuatorsPathsFollowItsSettings(String setting, String probes, String endpoint) {
        String[] parts = setting.split("=", 2);
        MockEnvironment environment = new MockEnvironment().withProperty("management." + parts[0], parts[1]);
        if (parts[1].equals("0")) {
            environment.setProperty("server.port", "0");
        }

        ActuatorPaths paths = ActuatorPaths.of(environment, true);

        assertThat(paths.probes()).hasToString(probes);
        assertThat(paths.endpoint()).isEqualTo(endpoint);
        assertThat(ActuatorPaths.of(environment, false).endpoint()).isNull();
    }

    @Test
    void besideAManagementPortOnlyAGroupOnTheMainPortIsAProbe() {
        MockEnvironment environment = new MockEnvironment()
                .withProperty("management.server.port", "9090")
                .withProperty("management.endpoint.health.group.a.additional-path", "server:/main")
                .withProperty("management.endpoint.health.group.b.additional-path", "management:/other");

        assertThat(ActuatorPaths.of(environment, true).probes()).containsExactly("/main");
    }
}
