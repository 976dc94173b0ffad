package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.spring.internal.actuate.StoreHealth;
import dev.ratelimit.spring.internal.config.RateLimitProperties;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aot.hint.BindingReflectionHintsRegistrar;
import org.springframework.aot.hint.ExecutableMode;
import org.springframework.aot.hint.MemberCategory;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;
import org.springframework.util.ClassUtils;

/** Tells a native image of the resources that the limiter loads, and of what it reaches by reflection. */
final class RateLimitHints implements RuntimeHintsRegistrar {

    private static final String BOOT = "org.springframework.boot.";
    private static final String DATA = "org.springframework.data.redis.connection.";
    private static final String SECURITY = "org.springframework.security.web.server.";

    /** Other libraries' fields that have no getter. */
    static final Map<String, List<String>> FIELDS = Map.of(
            "org.apache.catalina.connector.RequestFacade",
            List.of("request"),
            "org.apache.catalina.core.StandardPipeline",
            List.of("first"),
            BOOT + "web.servlet.ServletRegistrationBean",
            List.of("loadOnStartup"),
            "org.springframework.cloud.gateway.route.Route",
            List.of("id"),
            DATA + "lettuce.LettuceConnectionFactory",
            List.of("configuration"),
            DATA + "jedis.JedisConnectionFactory",
            List.of("configuration"),
            SECURITY + "authentication.AuthenticationWebFilter",
            List.of("authenticationConverter", "authenticationSuccessHandler", "authenticationFailureHandler"),
            SECURITY + "WebFilterChainProxy",
            List.of("filters"),
            SECURITY + "authorization.ExceptionTranslationWebFilter",
            List.of("accessDeniedHandler"));

    /** Methods of types that are in another package in each version. */
    static final Map<String, String> METHODS = Map.of(
            BOOT + "tomcat.TomcatWebServerFactory",
            "addContextLifecycleListeners",
            BOOT + "web.embedded.tomcat.TomcatServletWebServerFactory",
            "addContextLifecycleListeners",
            "org.eclipse.jetty.ee10.servlet.ServletApiRequest",
            "getRequest",
            "org.eclipse.jetty.ee11.servlet.ServletApiRequest",
            "getRequest",
            "io.undertow.servlet.spec.HttpServletRequestImpl",
            "getExchange");

    @Override
    public void registerHints(RuntimeHints hints, @Nullable ClassLoader loader) {
        hints.resources().registerPattern("dev/ratelimit/**/*.lua").registerPattern("dev/ratelimit/**/console/*");
        new BindingReflectionHintsRegistrar()
                .registerReflectionHints(hints.reflection(), RateLimitProperties.class, SpringRedisProperties.class);
        FIELDS.forEach((name, fields) -> find(name, loader)
                .ifPresent(type -> hints.reflection().registerType(type, hint -> fields.forEach(hint::withField))));
        METHODS.forEach((name, method) -> find(name, loader).stream()
                .flatMap(type -> Stream.of(type.getMethods()))
                .filter(found -> found.getName().equals(method))
                .forEach(found -> hints.reflection().registerMethod(found, ExecutableMode.INVOKE)));
        ConnectionDetailsBean.TYPES.forEach(name -> find(name, loader).ifPresent(type -> withNested(hints, type)));
        for (String name : List.of(StoreHealth.BOOT_3, StoreHealth.BOOT_4)) {
            find(name, loader).ifPresent(indicator -> {
                hints.proxies().registerJdkProxy(indicator);
                withNested(hints, indicator);
                withNested(hints, ClassUtils.getMethod(indicator, "health").getReturnType());
            });
        }
    }

    private static void withNested(RuntimeHints hints, Class<?> type) {
        Stream.concat(Stream.of(type), Stream.of(type.getDeclaredClasses()))
                .forEach(each -> hints.reflection().registerType(each, MemberCategory.INVOKE_PUBLIC_METHODS));
    }

    private static Optional<Class<?>> find(String name, @Nullable ClassLoader loader) {
        return ClassUtils.isPresent(name, loader)
                ? Optional.of(ClassUtils.resolveClassName(name, loader))
                : Optional.empty();
    }
}
