package dev.ratelimit.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Usage;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.Bean;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.authentication.AbstractAuthenticationProcessingFilter;
import org.springframework.security.web.authentication.UsernamePasswordAuthenticationFilter;
import org.springframework.stereotype.Controller;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.servlet.HandlerInterceptor;
import org.springframework.web.servlet.config.annotation.InterceptorRegistry;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;

/** Servlet applications with encodings, filters, interceptors and dispatches of their own. */
class ServletSetupsTest {

    @RestController
    static class Api {
        @PostMapping("/echo")
        String echo(@RequestParam String text) {
            return Integer.toHexString(text.charAt(0));
        }

        @PostMapping("/parts")
        String parts(HttpServletRequest request) throws IOException, ServletException {
            return new String(request.getPart("file").getInputStream().readAllBytes(), UTF_8);
        }

        @GetMapping("/orgs/{org}/accounts/{id}")
        void account(@PathVariable String org, @PathVariable long id) {}

        @GetMapping("/list")
        void list(@RequestParam List<Long> id) {}

        @GetMapping("/api/orders")
        void orders() {}
    }

    static class TokenFilter {
        @Bean
        SecurityFilterChain chain(HttpSecurity http) {
            var filter = new AbstractAuthenticationProcessingFilter("/api/**") {
                @Override
                public Authentication attemptAuthentication(HttpServletRequest request, HttpServletResponse response) {
                    return UsernamePasswordAuthenticationToken.authenticated("ann", "", List.of());
                }

                @Override
                protected void successfulAuthentication(
                        HttpServletRequest request,
                        HttpServletResponse response,
                        FilterChain chain,
                        Authentication user)
                        throws IOException, ServletException {
                    SecurityContextHolder.getContext().setAuthentication(user);
                    chain.doFilter(request, response);
                }
            };
            return http.addFilterBefore(filter, UsernamePasswordAuthenticationFilter.class)
                    .build();
        }
    }

    @Controller
    static class Forwards {
        @GetMapping("/later")
        Callable<String> later() {
            return () -> "forward:/api/orders";
        }
    }

    @RestController
    static class Lingering {
        final CountDownLatch done = new CountDownLatch(1);

        @GetMapping("/api/text")
        void text(HttpServletResponse response) throws IOException, InterruptedException {
            response.setCharacterEncoding("UTF-8");
            response.setContentLength(4);
            response.getWriter().append("día").flush();
            done.await();
        }
    }

    static class KeyInterceptor implements WebMvcConfigurer, HandlerInterceptor {
        @Override
        public void addInterceptors(InterceptorRegistry registry) {
            registry.addInterceptor(this);
        }

        @Override
        public boolean preHandle(HttpServletRequest request, HttpServletResponse response, Object handler) {
            response.setHeader("Key-Seen", String.valueOf(request.getParameter("key")));
            return true;
        }
    }

    @Test
    void aFormKeepsTheApplicationsEncoding() {
        try (App app = App.start(
                "spring.servlet.encoding.charset: ISO-8859-1\n" + policy("/echo", "rate: 9/h, key: 'param:user'"),
                Api.class)) {
            assertThat(app.http.form("/echo", "user=a&text=%E9").body()).isEqualTo("e9");
        }
    }

    @Test
    void aMultipartBodyOfAnotherKindReachesTheHandlerWhole() {
        String body =
                "--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a\"\r\n\r\ncontent\r\n--b--\r\n";
        try (App app = App.start(policy("/parts", "rate: 9/h, key: 'param:user'"), Api.class)) {
            assertThat(app.http
                            .send("POST", "/parts?user=a", body, "Content-Type: multipart/mixed; boundary=b")
                            .body())
                    .isEqualTo("content");
        }
    }

    @Test
    void aVariableIsReadAsItsOwnTypeThoughAnotherHasItsValue() {
        for (String name : List.of("id", "account")) {
            try (App app = App.start(
                    policy("/orgs/*/accounts/{" + name + "}", "rate: 1/h, key: 'path:" + name + "'"), Api.class)) {
                assertThat(Stream.of("/orgs/a/accounts/7", "/orgs/07/accounts/07")
                                .map(path -> app.http.get(path).status()))
                        .containsExactly(200, 429);
            }
        }
    }

    @Test
    void eachItemOfAListCounts() {
        try (App app = App.start(policy("/list", "rate: 1/h, key: 'param:id'"), Api.class)) {
            assertThat(Stream.of("7", "7,8", "07,", "8,9")
                            .map(ids -> app.http.get("/list?id=" + ids).status()))
                    .containsExactly(200, 429, 429, 200);
        }
    }

    @Test
    void aLoginFilterThatGoesOnAnswersNothingItself() {
        try (App app = App.start(policy("/api/orders", "rate: 1/h"), App.Secured.class, TokenFilter.class, Api.class)) {
            assertThat(app.http.statuses(2, "/api/orders")).containsExactly(200, 429);
        }
    }

    @Test
    void aForwardFromAnAsynchronousHandlerFreesItsSlot() {
        try (App app = App.start(policy("/api/orders", "concurrent: 1"), Api.class, Forwards.class)) {
            assertThat(app.http.get("/later").status()).isEqualTo(200);

            await().until(() -> app.http.get("/api/orders").status() == 200);
        }
    }

    @Test
    void aSlotIsFreeOnceTheClientHasTheWholeText() {
        try (App app = App.start(policy("/api/**", "concurrent: 1"), Api.class, Lingering.class)) {
            assertThat(app.http.get("/api/text").body()).isEqualTo("día");

            Usage slots = app.bean(RateLimiter.class)
                    .usage(app.bean(Policies.class).get("p"), Caller.of("ip", "127.0.0.1"))
                    .usage("l");
            app.bean(Lingering.class).done.countDown();

            assertThat(slots.used()).hasValue(0);
        }
    }

    @Test
    void aFreePreflightShowsAnInterceptorNoKey() {
        try (App app = App.start(
                "ratelimit.policies.p: { paths: /api/**, stage: before-authentication, limits.l: 1/h }",
                KeyInterceptor.class,
                Api.class)) {
            assertThat(app.http.get("/api/orders?key=k").header("Key-Seen")).isEqualTo("k");

            var preflight = app.http.send(
                    "OPTIONS", "/api/orders?key=k", "", "Origin: http://a.test", "Access-Control-Request-Method: GET");

            assertThat(preflight.header("Key-Seen")).isEqualTo("null");
        }
    }

    @Test
    void anExemptProxyExemptsNobodyThoughTomcatRemovesItsHeader() {
        String yaml = """
                server.forward-headers-strategy: native
                ratelimit: { trusted-proxies: 127.0.0.1, client-address-header: CF-Connecting-IP, exempt.addresses: 127.0.0.1 }
                """;
        try (App app = App.start(yaml + policy("/api/**", "rate: 1/h"), Api.class)) {
            assertThat(app.http.statuses(2, "/api/orders", "X-Forwarded-For: 203.0.113.7"))
                    .containsExactly(200, 429);
        }
    }

    @Test
    void aPolicyOfEitherStageDisplacesAFallback() {
        String yaml = """
                ratelimit.policies:
                  guard: { paths: /api/**, stage: before-authentication, limits.l: 9/h }
                  rest: { paths: /**, fallback: true, limits.l: 1/h }
                """;
        try (App app = App.start(yaml, Api.class)) {
            assertThat(app.http.statuses(2, "/api/orders")).containsExactly(200, 200);
            assertThat(app.http.statuses(2, "/list?id=1")).containsExactly(200, 429);
        }
    }

    private static String policy(String path, String limit) {
        return "ratelimit.policies.p: { paths: '%s', limits.l: { %s } }".formatted(path, limit);
    }
}
