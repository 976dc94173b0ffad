package example.assistant;

import static example.auth.DemoTokens.WORD;

import dev.ratelimit.Caller;
import dev.ratelimit.OverageStarted;
import dev.ratelimit.spring.CallerResolver;
import example.auth.DemoTokens;
import java.security.Principal;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.event.EventListener;
import org.springframework.core.annotation.Order;
import org.springframework.security.config.ObjectPostProcessor;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.header.HeaderWriterFilter;

@Configuration
class AssistantConfiguration {

    private static final Log LOG = LogFactory.getLog(AssistantConfiguration.class);
    private static final Pattern ENDS_IN_A_DAY = Pattern.compile(".*-(0?[1-9]|[12]\\d|3[01])");

    /** Spring Security would otherwise add its headers while a stream's thread sends them, which breaks the response. */
    private static final class EagerHeaders implements ObjectPostProcessor<HeaderWriterFilter> {

        @Override
        public <F extends HeaderWriterFilter> F postProcess(F filter) {
            filter.setShouldWriteHeadersEagerly(true);
            return filter;
        }
    }

    @Bean
    @Order(6)
    SecurityFilterChain assistant(HttpSecurity http) {
        return DemoTokens.api(http, "/assistant/**", DemoTokens.matching("sk\\.(starter|scale)(\\." + WORD + "){2}"))
                .headers(headers -> headers.addObjectPostProcessor(new EagerHeaders()))
                .authorizeHttpRequests(requests -> requests.anyRequest().authenticated())
                .build();
    }

    @Bean
    CallerResolver organisations() {
        return request -> {
            Principal organisation = request.getUserPrincipal();
            return "sk".equals(DemoTokens.type(organisation))
                    ? Caller.of("organisation", organisation.getName())
                            .withPlan(DemoTokens.claim(organisation, "plan"))
                            .withBillingAnchor(subscribedAt(organisation.getName()))
                    : null;
        };
    }

    /** Once a billing month for each organisation, whichever instance sees it. A real API would tell its billing. */
    @EventListener
    void overageBegins(OverageStarted overage) {
        LOG.info(overage.usage().caller() + " has used its monthly tokens, and now pays for overage");
    }

    /** {@code acme-15} is billed on the 15th, and a name that ends in no day on the 1st. A real API would look it up. */
    private static ZonedDateTime subscribedAt(String organisation) {
        Matcher day = ENDS_IN_A_DAY.matcher(organisation);
        return ZonedDateTime.of(
                2024, 1, day.matches() ? Integer.parseInt(day.group(1)) : 1, 0, 0, 0, 0, ZoneOffset.UTC);
    }
}
