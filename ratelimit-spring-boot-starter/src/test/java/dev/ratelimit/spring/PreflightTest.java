package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;

import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.web.servlet.ServletRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.web.bind.annotation.CrossOrigin;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.WebFilter;
import org.springframework.web.servlet.HandlerInterceptor;
import org.springframework.web.servlet.config.annotation.InterceptorRegistry;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;

/** Only a browser's preflight is free, and nothing free checks a credential or does a handler's work. */
class PreflightTest {

    private static final String GUARD =
            "ratelimit.policies.p: { paths: /**, stage: before-authentication, limits.l: 1/h }";

    @OnBothStacks
    void aRequestThatNoBrowserSendsAsAPreflightIsAnOrdinaryOne(App.Stack stack) {
        try (App app =
                stack.start(GUARD, App.Secured.class, SignInTest.Passwords.class, PasswordSite.class, Anything.class)) {
            assertThat(IntStream.range(0, 3).map(i -> options(app, "/x", ""))).doesNotContain(429);
            assertThat(app.http.get("/x").status()).isEqualTo(401);

            assertThat(List.of(
                            options(app, "/x", "", SignInTest.basic("ann:right")),
                            options(app, "/x", "", "Cookie: JSESSIONID=1"),
                            options(app, "/x", "", "X-Api-Key: 1"),
                            options(app, "/x", "", "Access-Control-Request-Headers: x-secret", "X-Secret: 1"),
                            options(app, "/x", "password=1")))
                    .containsOnly(429);
            assertThat(options(
                            app,
                            "/x",
                            "",
                            "Access-Control-Request-Headers: authorization, accept",
                            "Accept: */*",
                            "X-Amzn-Trace-Id: 1"))
                    .isNotEqualTo(429);
            assertThat(app.bean(SignInTest.Passwords.class).checks).hasValue(0);
        }
    }

    @RestController
    static class OwnKeys extends HttpFilter {
        private static final long serialVersionUID = 1L;

        final transient List<String> checked = new CopyOnWriteArrayList<>();

        @Override
        protected void doFilter(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
                throws IOException, ServletException {
            Stream.of(request.getHeader("Pin"), request.getParameter("pin"))
                    .filter(Objects::nonNull)
                    .forEach(checked::add);
            chain.doFilter(request, response);
        }

        @Bean
        WebFilter reactiveKeys() {
            return (exchange, chain) -> {
                Stream.of(
                                CallersTest.header(exchange, "Pin"),
                                exchange.getRequest().getQueryParams().getFirst("pin"))
                        .filter(Objects::nonNull)
                        .forEach(checked::add);
                return chain.filter(exchange);
            };
        }

        @CrossOrigin
        @GetMapping(path = "/search", params = "q")
        void search() {}
    }

    @OnBothStacks
    void aFreePreflightShowsAuthenticationNoCredentialOfAnyName(App.Stack stack) {
        try (App app = stack.start(GUARD, OwnKeys.class)) {
            assertThat(IntStream.range(0, 3).map(i -> options(app, "/search?q=1&pin=2", "", "Pin: 3")))
                    .containsOnly(200);
            assertThat(app.bean(OwnKeys.class).checked).isEmpty();

            app.http.get("/search?q=1&pin=2", "Pin: 3");
            assertThat(app.bean(OwnKeys.class).checked).containsExactly("3", "2");
        }
    }

    static class Intercepting implements WebMvcConfigurer, HandlerInterceptor {
        final List<String> queries = new CopyOnWriteArrayList<>();

        @Override
        public void addInterceptors(InterceptorRegistry registry) {
            registry.addInterceptor(this);
        }

        @Override
        public boolean preHandle(HttpServletRequest request, HttpServletResponse response, Object handler) {
            queries.add(request.getQueryString() + " " + request.getParameter("pin"));
            return true;
        }
    }

    @Test
    void norDoesItShowItsQueryToAnInterceptor() {
        try (App app = App.start(GUARD, OwnKeys.class, Intercepting.class)) {
            assertThat(options(app, "/search?q=1&pin=2", "")).isEqualTo(200);
            app.http.get("/search?q=1&pin=2");

            assertThat(app.bean(Intercepting.class).queries).containsExactly("null null", "q=1&pin=2 2");
        }
    }

    static class PlainServlet extends HttpServlet {
        private static final long serialVersionUID = 1L;

        @Bean
        ServletRegistrationBean<PlainServlet> registration() {
            return new ServletRegistrationBean<>(this, "/plain/*");
        }

        @Override
        protected void service(HttpServletRequest request, HttpServletResponse response) {
            response.setStatus(201);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"before", "after"})
    void aPreflightThatAnotherServletWouldServeIsCharged(String stage) {
        try (App app = App.start(GUARD.replace("before", stage), PlainServlet.class)) {
            assertThat(IntStream.range(0, 2).map(i -> options(app, "/plain/x", "")))
                    .containsExactly(201, 429);
        }
    }

    private static int options(App app, String path, String body, String... headers) {
        return app.http
                .send(
                        "OPTIONS",
                        path,
                        body,
                        Stream.concat(
                                        Stream.of("Origin: https://shop.example", "Access-Control-Request-Method: GET"),
                                        Stream.of(headers))
                                .toArray(String[]::new))
                .status();
    }
}
