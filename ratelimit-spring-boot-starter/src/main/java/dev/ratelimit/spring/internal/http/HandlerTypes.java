package dev.ratelimit.spring.internal.http;

import dev.ratelimit.spring.internal.policy.Source;
import java.lang.annotation.Annotation;
import java.lang.reflect.Field;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeanUtils;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.core.MethodParameter;
import org.springframework.core.ParameterNameDiscoverer;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.MergedAnnotation;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.core.convert.TypeDescriptor;
import org.springframework.util.ReflectionUtils;
import org.springframework.util.StringUtils;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestParam;

/** Finds the Java type as which a handler reads a path variable, a header or a parameter. Thread-safe. */
final class HandlerTypes {

    private static final ParameterNameDiscoverer NAMES = new DefaultParameterNameDiscoverer();

    private record Input(Route route, Source source) {}

    private final Map<Input, Optional<TypeDescriptor>> types = new ConcurrentHashMap<>();

    /** The type in the first route that is known to read the source; or null. */
    @Nullable
    TypeDescriptor typeOf(List<Route> routes, Source source) {
        for (Route route : routes) {
            TypeDescriptor type = typeOf(route, source);
            if (type != null) {
                return type;
            }
        }
        return null;
    }

    @Nullable
    TypeDescriptor typeOf(Route route, Source source) {
        return types.computeIfAbsent(
                        new Input(route, source),
                        input -> Arrays.stream(route.mapping.handler().getMethodParameters())
                                .map(parameter -> boundType(parameter.nestedIfOptional(), source))
                                .filter(Objects::nonNull)
                                .findFirst())
                .orElse(null);
    }

    /** The type of the argument, or of the argument's field, that Spring binds the source to. */
    private static @Nullable TypeDescriptor boundType(MethodParameter original, Source source) {
        MethodParameter parameter = original.clone();
        parameter.initParameterNameDiscovery(NAMES);
        Class<? extends Annotation> binding = source.type() == Source.Type.PATH
                ? PathVariable.class
                : source.type() == Source.Type.HEADER ? RequestHeader.class : RequestParam.class;
        MergedAnnotation<?> annotation =
                MergedAnnotations.from(parameter.getParameterAnnotations()).get(binding);
        String name = annotation.isPresent() && !annotation.getString("name").isEmpty()
                ? annotation.getString("name")
                : parameter.getParameterName();
        boolean simple = BeanUtils.isSimpleProperty(parameter.getNestedParameterType());
        if (annotation.isPresent() || (simple && binding == RequestParam.class)) {
            return source.name().equalsIgnoreCase(name) ? new TypeDescriptor(parameter) : null;
        }
        ResolvableType type = ResolvableType.forMethodParameter(parameter);
        TypeDescriptor found = null;
        for (String step : StringUtils.delimitedListToStringArray(source.name(), ".")) {
            // Such as a Mono, an HttpEntity or a list of the body's type.
            Field field = ReflectionUtils.findField((type.hasGenerics() ? type.getGeneric() : type).toClass(), step);
            if (simple || field == null || binding == RequestHeader.class) {
                return null;
            }
            type = ResolvableType.forField(field);
            found = new TypeDescriptor(field);
        }
        return found;
    }
}
