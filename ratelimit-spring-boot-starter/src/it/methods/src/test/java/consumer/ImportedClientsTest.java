package consumer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.ratelimit.spring.RateLimitExceededException;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.autoconfigure.RateLimitAutoConfiguration;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.annotation.Bean;
import org.springframework.http.HttpStatus;
import org.springframework.mock.http.client.MockClientHttpResponse;
import org.springframework.web.client.support.RestClientHttpServiceGroupConfigurer;
import org.springframework.web.service.annotation.GetExchange;
import org.springframework.web.service.registry.ImportHttpServices;

/** Only Boot 4 has {@code @ImportHttpServices}, so the other build leaves this file out. */
class ImportedClientsTest {

    @RateLimited(rate = "2/h")
    public interface Weather {

        @GetExchange("http://127.0.0.1/today")
        String today();

        default String loudly() {
            return today() + "!";
        }
    }

    @ImportHttpServices(Weather.class)
    static class Clients {
        @Bean
        RestClientHttpServiceGroupConfigurer answers() {
            return groups -> groups.forEachClient((group, client) -> client.requestInterceptor(
                    (request, body, next) -> new MockClientHttpResponse("sun".getBytes(), HttpStatus.OK)));
        }
    }

    @Test
    void anImportedClientIsLimited() {
        new ApplicationContextRunner()
                .withUserConfiguration(Clients.class)
                .withConfiguration(AutoConfigurations.of(RateLimitAutoConfiguration.class))
                .run(context -> {
                    Weather weather = context.getBean(Weather.class);

                    assertThat(weather.today() + weather.loudly()).isEqualTo("sunsun!");
                    assertThatExceptionOfType(RateLimitExceededException.class).isThrownBy(weather::loudly);
                });
    }
}
