package example.rates;

import dev.ratelimit.Allowance;
import dev.ratelimit.Caller;
import dev.ratelimit.PassedThreshold;
import dev.ratelimit.spring.CallerResolver;
import example.auth.DemoTokens;
import java.util.Map;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.event.EventListener;
import org.springframework.core.annotation.Order;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.web.SecurityFilterChain;

@Configuration
class RatesConfiguration {

    private static final Log LOG = LogFactory.getLog(RatesConfiguration.class);

    private record Contract(Allowance minute, Allowance monthly) {}

    /** Enterprise accounts with numbers of their own. */
    private static final Map<String, Contract> CONTRACTS =
            Map.of("globex", new Contract(Allowance.of("25,000/min"), Allowance.of("1,000,000/month")));

    @Bean
    @Order(2)
    SecurityFilterChain rates(HttpSecurity http) {
        return DemoTokens.api(
                        http, "/rates/**", DemoTokens.matching("(free|pro|business|enterprise)\\." + DemoTokens.WORD))
                .authorizeHttpRequests(requests -> requests.requestMatchers("/rates/dashboard")
                        .permitAll()
                        .anyRequest()
                        .authenticated())
                .build();
    }

    @Bean
    CallerResolver accounts() {
        return request -> {
            Plan plan = Plan.of(request.getUserPrincipal());
            if (plan == null) {
                return null;
            }
            Caller account =
                    Caller.of("account", request.getUserPrincipal().getName()).withPlan(plan.name());
            Contract contract = plan == Plan.ENTERPRISE ? CONTRACTS.get(account.id()) : null;
            return contract == null
                    ? account
                    : account.withAllowance("rates", "minute", contract.minute())
                            .withAllowance("rates", "monthly", contract.monthly());
        };
    }

    /** Once a month for each account, whichever instance sees it. A real API would mail the customer here. */
    @EventListener
    void quotaRunsLow(PassedThreshold threshold) {
        LOG.info(threshold.usage().caller() + " has used " + threshold.percent() + "% of its quota");
    }
}
