package twin;

import static example.auth.DemoTokens.WORD;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.Allowance;
import dev.ratelimit.Caller;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.ReactiveCallerResolver;
import dev.ratelimit.spring.ReactiveRateLimits;
import dev.ratelimit.spring.StaleCredentials;
import example.auth.DemoTokens;
import java.security.Principal;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.security.authorization.AuthorizationDecision;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.oauth2.server.resource.authentication.OpaqueTokenReactiveAuthenticationManager;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.web.bind.annotation.CrossOrigin;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PatchMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** The four APIs as a WebFlux application, with the example's own {@code application.yml} and just enough of its answers. */
@EnableAutoConfiguration(
        excludeName = "org.springframework.boot.tomcat.autoconfigure.reactive.TomcatReactiveWebServerAutoConfiguration")
@RestController
public class WebFluxTwin {

    private static final Map<String, String> TOKENS = Map.of(
            "ordering", "conn\\." + WORD,
            "rates", "(free|pro|business|enterprise)\\." + WORD,
            "booking", "key\\." + WORD + "\\." + WORD,
            "programs", "user\\." + WORD + "\\." + WORD);

    private final ReactiveRateLimits limits;

    WebFluxTwin(ReactiveRateLimits limits) {
        this.limits = limits;
    }

    @Bean
    SecurityWebFilterChain apis(ServerHttpSecurity http) {
        return http.csrf(csrf -> csrf.disable())
                .oauth2ResourceServer(server -> server.authenticationManagerResolver(exchange ->
                        Mono.just(new OpaqueTokenReactiveAuthenticationManager(token -> Mono.fromSupplier(() -> {
                            if (token.matches("(expired|revoked)\\." + WORD)) {
                                StaleCredentials.mark(exchange);
                            }
                            String api = exchange.getRequest()
                                    .getPath()
                                    .subPath(1, 2)
                                    .value();
                            return DemoTokens.matching(TOKENS.get(api)).introspect(token);
                        })))))
                .authorizeExchange(it -> it.pathMatchers("/ordering/oauth/token", "/rates/dashboard")
                        .permitAll()
                        .pathMatchers("/programs/**")
                        .access((signedIn, context) -> signedIn.hasElement()
                                .map(member -> new AuthorizationDecision(member
                                        || publicKey(context.getExchange()).matches("(pk\\." + WORD + ")?"))))
                        .anyExchange()
                        .authenticated())
                .build();
    }

    @Bean
    ReactiveCallerResolver callers() {
        return exchange -> exchange.getPrincipal()
                .map(WebFluxTwin::caller)
                .switchIfEmpty(Mono.just(publicKey(exchange))
                        .filter(key -> !key.isEmpty())
                        .map(key -> Caller.of("public-key", key).withPlan("public-key")));
    }

    @GetMapping({"/ordering/orders", "/rates/latest", "/rates/dashboard", "/booking/reservations"})
    String read() {
        return "[]";
    }

    @GetMapping("/ordering/me")
    Mono<Map<String, Object>> me(ServerWebExchange exchange) {
        return limits.usage("ordering", exchange)
                .map(decision -> decision.usage("minute"))
                .map(minute -> Map.of("rate_limit", Map.of("limit", minute.size(), "remaining", minute.remaining())));
    }

    @PostMapping("/ordering/oauth/token")
    Mono<ResponseEntity<Map<String, String>>> token(ServerWebExchange exchange) {
        return exchange.getFormData()
                .map(form -> form.getFirst("refresh_token").startsWith("expired.")
                        ? ResponseEntity.ok(Map.of("token_type", "Bearer"))
                        : ResponseEntity.badRequest().body(Map.of("error", "invalid_grant")));
    }

    @GetMapping("/rates/history/{day}")
    void history(@PathVariable LocalDate day, Principal account) {
        String plan = DemoTokens.type(account);
        if (plan.equals("free")
                || (plan.equals("pro")
                        && day.isBefore(LocalDate.now(ZoneOffset.UTC).minusYears(1)))) {
            throw new ResponseStatusException(HttpStatus.FORBIDDEN);
        }
    }

    record Quota(
            Optional<String> plan,
            OptionalLong limit,
            OptionalLong used,
            OptionalLong remaining,
            Optional<Instant> resets_at) {}

    @GetMapping("/rates/quota")
    Mono<Quota> quota(ServerWebExchange exchange) {
        return limits.usage("rates", exchange)
                .map(decision -> decision.usage("monthly"))
                .map(month -> new Quota(month.plan(), month.size(), month.used(), month.remaining(), month.resetAt()));
    }

    @PostMapping("/booking/reservations")
    @ResponseStatus(HttpStatus.CREATED)
    void create() {}

    @PatchMapping("/booking/reservations/{id}")
    void move() {}

    @DeleteMapping("/booking/reservations/{id}")
    @ResponseStatus(HttpStatus.NO_CONTENT)
    void cancel() {}

    @CrossOrigin
    @RateLimited("programs")
    @GetMapping({"/programs/offers", "/programs/search"})
    Mono<String> offers() {
        return Mono.just("[]").delayElement(Duration.ofMillis(1));
    }

    private static Caller caller(Principal principal) {
        String type = DemoTokens.type(principal);
        String name = principal.getName();
        Caller account = Caller.of("account", name).withPlan(type);
        return switch (type) {
            case "conn" -> Caller.of("connection", name);
            case "key" -> Caller.of("restaurant", name);
            case "user" -> Caller.of("member", name).withPlan("member");
            default ->
                type.equals("enterprise") && name.equals("globex")
                        ? account.withAllowance("rates", "minute", Allowance.of("25,000/min"))
                                .withAllowance("rates", "monthly", Allowance.of("1,000,000/month"))
                        : account;
        };
    }

    private static String publicKey(ServerWebExchange exchange) {
        return requireNonNullElse(exchange.getRequest().getHeaders().getFirst("X-Public-Key"), "");
    }
}
