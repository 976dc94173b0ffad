package benchmarks;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.Caller;
import dev.ratelimit.spring.CallerResolver;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.autoconfigure.RateLimitAutoConfiguration;
import jakarta.servlet.Filter;
import jakarta.servlet.ServletException;
import java.io.IOException;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.annotation.AnnotatedBeanDefinitionReader;
import org.springframework.core.env.MapPropertySource;
import org.springframework.mock.web.MockHttpServletRequest;
import org.springframework.mock.web.MockHttpServletResponse;
import org.springframework.mock.web.MockServletContext;
import org.springframework.util.ReflectionUtils;
import org.springframework.web.bind.annotation.RequestMethod;
import org.springframework.web.context.support.GenericWebApplicationContext;
import org.springframework.web.servlet.mvc.method.RequestMappingInfo;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerMapping;

/**
 * The starter's two filters, wired as in an application and called with mock requests. With no server around them,
 * differences of a fraction of a microsecond show.
 */
final class Filters implements AutoCloseable {

    private static final String[] IDS = Contender.ids("account-", 10_000);
    private static final MockServletContext SERVLET_CONTEXT = new MockServletContext();

    /** Its annotation names the policy {@code annotated}. */
    static class Annotated {
        @RateLimited("annotated")
        public void handle() {}
    }

    private final GenericWebApplicationContext context = new GenericWebApplicationContext(SERVLET_CONTEXT);
    private final Filter before;
    private final Filter after;

    /** The handlers are at {@code /annotation/<n>/{id}}. */
    Filters(Map<String, Object> properties, int handlers, Class<?>... more) {
        context.getEnvironment().getPropertySources().addFirst(new MapPropertySource("benchmark", properties));
        ConfigurationPropertySources.attach(context.getEnvironment());
        context.registerBean(
                CallerResolver.class, () -> request -> Caller.of("account", request.getHeader(Server.ACCOUNT)));
        context.registerBean(RequestMappingHandlerMapping.class, () -> mapping(handlers));
        AnnotatedBeanDefinitionReader reader = new AnnotatedBeanDefinitionReader(context);
        reader.register(more);
        reader.register(RateLimitAutoConfiguration.class);
        context.refresh();
        before = requireNonNull(context.getBean(FilterRegistrationBean.class).getFilter());
        after = context.getBean(Filter.class);
    }

    /** Makes the mock request and response, and runs no filter. */
    static Threads.Work none() {
        return (thread, caller) -> request("/", caller).getHeader(Server.ACCOUNT) != null
                && new MockHttpServletResponse().getStatus() == 200;
    }

    <T> T bean(Class<T> type) {
        return context.getBean(type);
    }

    /** Requests to a path for each caller, which count as admitted only if they have headers as expected. */
    Threads.Work get(IntFunction<String> paths, boolean withHeaders) {
        String[] prepared = IntStream.range(0, IDS.length).mapToObj(paths).toArray(String[]::new);
        return (thread, caller) -> {
            MockHttpServletResponse response = new MockHttpServletResponse();
            try {
                before.doFilter(
                        request(prepared[caller], caller),
                        response,
                        (in, out) -> after.doFilter(in, out, (handlerIn, handlerOut) -> {}));
            } catch (IOException | ServletException e) {
                throw new IllegalStateException(e);
            }
            return response.getStatus() == 200 && response.containsHeader("RateLimit-Remaining") == withHeaders;
        };
    }

    @Override
    public void close() {
        context.close();
    }

    private static MockHttpServletRequest request(String path, int caller) {
        MockHttpServletRequest request = new MockHttpServletRequest(SERVLET_CONTEXT, "GET", path);
        request.addHeader(Server.ACCOUNT, IDS[caller]);
        request.addParameter("user", IDS[caller]);
        return request;
    }

    private static RequestMappingHandlerMapping mapping(int handlers) {
        RequestMappingHandlerMapping mapping = new RequestMappingHandlerMapping();
        Method handle = requireNonNull(ReflectionUtils.findMethod(Annotated.class, "handle"));
        for (int i = 0; i < handlers; i++) {
            mapping.registerMapping(
                    RequestMappingInfo.paths("/annotation/" + i + "/{id}")
                            .methods(RequestMethod.GET)
                            .build(),
                    new Annotated(),
                    handle);
        }
        return mapping;
    }
}
