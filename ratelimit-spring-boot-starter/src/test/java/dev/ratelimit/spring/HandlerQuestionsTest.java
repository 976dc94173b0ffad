package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Caller;
import dev.ratelimit.OverrideChange;
import dev.ratelimit.Overrides;
import jakarta.servlet.http.HttpServletRequest;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Mono;

/** What a handler, and a limited method that it calls, learn of their request. */
class HandlerQuestionsTest {

    static class Export {
        @RateLimited("export")
        public Mono<String> run() {
            return Mono.just("done");
        }
    }

    @RestController
    record Tenants(Export export, ObjectProvider<RateLimits> limits) {
        @GetMapping("/tenants/{id}/export")
        Mono<String> run() {
            return export.run();
        }

        @GetMapping("/tenants/{id}/usage")
        String usage(HttpServletRequest request) {
            return limits.getObject().usage("api", request).usages().stream()
                    .map(usage -> usage.limit().name() + "=" + usage.caller().id())
                    .toList()
                    .toString();
        }
    }

    @Test
    void usageIsByThePolicysOwnPathVariableAndTellsOfFailuresOnlyToStrangers() {
        try (App app = App.start("""
                ratelimit.policies:
                  export: { paths: "/tenants/{other}/**", limits.l: 99/min }
                  api:
                    paths: "/tenants/{tenant}/**"
                    limits.l: { rate: 9/min, key: "path:tenant" }
                    failed-authentications: 5/min
                """, Export.class, Tenants.class)) {
            assertThat(app.http.get("/tenants/acme/usage").body())
                    .isEqualTo("[l=acme, failed-authentications=127.0.0.1]");
        }
    }

    @OnBothStacks
    void aBanByHandReachesTheMethodsThatAnExemptRequestCalls(App.Stack stack) {
        try (App app = stack.start("""
                ratelimit.exempt.addresses: 127.0.0.1
                ratelimit.policies.export.limits.l: { rate: 1/min, key: "header:X-Key" }
                """, Export.class, Tenants.class)) {
            app.bean(Overrides.class)
                    .set(OverrideChange.ban(app.bean(Policies.class).get("export"), Caller.of("header", "bad")), "sue");

            assertThat(app.http.statuses(2, "/tenants/acme/export", "X-Key: good"))
                    .containsOnly(200);
            assertThat(app.http.get("/tenants/acme/export", "X-Key: bad").status())
                    .isEqualTo(429);
        }
    }
}
