package benchmarks;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.spring.CallerResolver;
import dev.ratelimit.spring.RateLimited;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.http.HttpServletResponse;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.mock.web.DelegatingServletInputStream;
import org.springframework.mock.web.MockHttpServletRequest;
import org.springframework.mock.web.MockHttpServletResponse;
import org.springframework.mock.web.MockServletContext;
import org.springframework.util.ReflectionUtils;
import org.springframework.web.bind.annotation.RequestMethod;
import org.springframework.web.context.support.GenericWebApplicationContext;
import org.springframework.web.servlet.mvc.method.RequestMappingInfo;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerMapping;

/** The two filters of Spring MVC. */
final class ServletDoor extends Door {

    private static final MockServletContext SERVLET_CONTEXT = new MockServletContext();
    private static final byte[] NO_BODY = {};

    static class Handlers {
        @RateLimited("annotated")
        public void annotated() {}

        public void plain() {}
    }

    private final Filter before;
    private final Filter after;

    /** The annotated handlers are at {@code /annotation/<n>/{id}}, and name the policy {@code annotated}. */
    ServletDoor(Map<String, Object> properties, int annotated, Class<?>... beans) {
        super(new GenericWebApplicationContext(SERVLET_CONTEXT));
        context.registerBean(CallerResolver.class, () -> request -> caller(request.getHeader(Server.ACCOUNT)));
        context.registerBean(RequestMappingHandlerMapping.class, () -> mapping(annotated));
        start(properties, beans);
        before = requireNonNull(context.getBean(FilterRegistrationBean.class).getFilter());
        after = context.getBean(Filter.class);
    }

    /** Makes the mock request and response, and runs no filter. */
    static Threads.Work none() {
        return (thread, caller) -> request("/", caller, NO_BODY).getHeader(Server.ACCOUNT) != null
                && new MockHttpServletResponse().getStatus() == 200;
    }

    @Override
    Turn requests(int atOnce, byte[] json) {
        return new Threads(atOnce)
                .on(
                        IDS.length,
                        work(
                                caller -> "/api/orders/" + caller,
                                json,
                                true,
                                (request, response) -> ((HttpServletResponse) response).setHeader(TOKENS, "40")));
    }

    /** Requests to a path for each caller, which count as admitted only if they have headers as expected. */
    Threads.Work get(IntFunction<String> paths, boolean withHeaders) {
        return work(paths, NO_BODY, withHeaders, (request, response) -> {});
    }

    private Threads.Work work(IntFunction<String> paths, byte[] json, boolean withHeaders, FilterChain handler) {
        String[] prepared = IntStream.range(0, IDS.length).mapToObj(paths).toArray(String[]::new);
        return (thread, caller) -> {
            MockHttpServletResponse response = new MockHttpServletResponse();
            try {
                before.doFilter(
                        request(prepared[caller], caller, json),
                        response,
                        (in, out) -> after.doFilter(in, out, handler));
            } catch (IOException | ServletException e) {
                throw new IllegalStateException(e);
            }
            return response.getStatus() == 200 && response.containsHeader(PROOF) == withHeaders;
        };
    }

    private static MockHttpServletRequest request(String path, int caller, byte[] json) {
        MockHttpServletRequest request =
                json.length == 0 ? new MockHttpServletRequest(SERVLET_CONTEXT, "GET", path) : post(path, json);
        request.addHeader(Server.ACCOUNT, IDS[caller]);
        return request;
    }

    /** The mock's own stream gives one byte at a time, as no container does. */
    private static MockHttpServletRequest post(String path, byte[] json) {
        MockHttpServletRequest request = new MockHttpServletRequest(SERVLET_CONTEXT, "POST", path) {
            private final ServletInputStream body = new DelegatingServletInputStream(new ByteArrayInputStream(json)) {
                @Override
                public int read(byte[] bytes, int offset, int length) throws IOException {
                    return getSourceStream().read(bytes, offset, length);
                }
            };

            @Override
            public ServletInputStream getInputStream() {
                return body;
            }
        };
        request.setContentType("application/json");
        request.addHeader("Content-Length", json.length);
        request.setContent(json);
        return request;
    }

    private static RequestMappingHandlerMapping mapping(int annotated) {
        RequestMappingHandlerMapping mapping = new RequestMappingHandlerMapping();
        for (int i = 0; i <= annotated; i++) {
            Method handler = ReflectionUtils.findMethod(Handlers.class, i < annotated ? "annotated" : "plain");
            mapping.registerMapping(
                    RequestMappingInfo.paths(i < annotated ? "/annotation/" + i + "/{id}" : "/api/orders/{id}")
                            .methods(RequestMethod.GET, RequestMethod.POST)
                            .build(),
                    new Handlers(),
                    requireNonNull(handler));
        }
        return mapping;
    }
}
