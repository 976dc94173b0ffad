package dev.ratelimit.spring.internal.servlet;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.spring.Costs;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.core.MethodParameter;
import org.springframework.core.Ordered;
import org.springframework.web.bind.support.WebDataBinderFactory;
import org.springframework.web.context.request.NativeWebRequest;
import org.springframework.web.method.support.HandlerMethodArgumentResolver;
import org.springframework.web.method.support.ModelAndViewContainer;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.ModelAndView;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;

/**
 * Gives a handler its {@link Costs}, and answers for a limited method's refusal that no exception handler took.
 */
public final class MvcExtensions
        implements WebMvcConfigurer, HandlerMethodArgumentResolver, HandlerExceptionResolver, Ordered {

    private final ObjectProvider<ServletLimiter> limiter;

    public MvcExtensions(ObjectProvider<ServletLimiter> limiter) {
        this.limiter = limiter;
    }

    @Override
    public void addArgumentResolvers(List<HandlerMethodArgumentResolver> resolvers) {
        resolvers.add(this);
    }

    @Override
    public boolean supportsParameter(MethodParameter parameter) {
        return parameter.getParameterType() == Costs.class;
    }

    @Override
    public Costs resolveArgument(
            MethodParameter parameter,
            @Nullable ModelAndViewContainer model,
            NativeWebRequest request,
            @Nullable WebDataBinderFactory binders) {
        return limiter.getObject().costs(requireNonNull(request.getNativeRequest(HttpServletRequest.class)));
    }

    @Override
    public @Nullable ModelAndView resolveException(
            HttpServletRequest request, HttpServletResponse response, @Nullable Object handler, Exception failure) {
        try {
            return limiter.getObject().refusals.writeUnhandled(failure, request, response) ? new ModelAndView() : null;
        } catch (IOException clientHasGone) {
            return new ModelAndView();
        }
    }

    @Override
    public int getOrder() {
        return LOWEST_PRECEDENCE;
    }
}
