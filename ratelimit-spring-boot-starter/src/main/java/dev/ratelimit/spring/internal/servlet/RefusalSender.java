package dev.ratelimit.spring.internal.servlet;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.spring.RateLimitExceededException;
import dev.ratelimit.spring.RefusalWriter;
import dev.ratelimit.spring.internal.config.PolicyRegistry;
import dev.ratelimit.spring.internal.http.CurrentRules;
import dev.ratelimit.spring.internal.http.RefusalResponse;
import dev.ratelimit.spring.internal.http.RequestState;
import dev.ratelimit.spring.internal.policy.BodyFormat;
import dev.ratelimit.spring.internal.policy.UserCode;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Optional;
import org.springframework.context.ApplicationContext;
import org.springframework.context.i18n.LocaleContext;
import org.springframework.context.i18n.LocaleContextHolder;
import org.springframework.web.servlet.DispatcherServlet;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.LocaleResolver;
import org.springframework.web.servlet.ModelAndView;
import org.springframework.web.servlet.View;
import org.springframework.web.servlet.ViewResolver;
import org.springframework.web.servlet.support.RequestContextUtils;

/** Writes refusals straight to the response. Through {@code sendError}, Spring Security could make one a 401. */
final class RefusalSender {

    private final ApplicationContext context;
    private final CurrentRules rules;
    private final Cors cors;

    RefusalSender(MvcStack stack, ApplicationContext context, CurrentRules rules) {
        this.context = context;
        this.rules = rules;
        this.cors = new Cors(stack, context);
    }

    void write(RefusalResponse answer, HttpServletRequest request, HttpServletResponse response) throws IOException {
        response.setStatus(answer.status());
        cors.allowReading(request, response);
        response.setHeader("Cache-Control", "no-store");
        answer.headers().forEach((name, value) -> ResponseHeaders.set(name, value, request, response));
        if (!writtenByApplication(answer, request, response) && !response.isCommitted()) {
            response.setStatus(answer.status());
            response.setContentType(answer.contentType());
            response.getOutputStream().write(answer.body().getBytes(UTF_8));
        }
    }

    /** Answers for a limited method that threw. Returns false if the failure is another, or comes too late. */
    boolean writeUnhandled(Throwable failure, HttpServletRequest request, HttpServletResponse response)
            throws IOException {
        RefusalResponse answer = RefusalResponse.ofUnhandled(
                rules.get(), context.getBean(PolicyRegistry.class).catalog(), failure);
        if (answer == null || response.isCommitted()) {
            return false;
        }
        RequestState state = ServletLimiter.stateOf(request);
        if (state != null) {
            state.answeredBy(answer);
        }
        ResponseHeaders.startOver(response);
        write(answer, request, response);
        return true;
    }

    private boolean writtenByApplication(
            RefusalResponse answer, HttpServletRequest request, HttpServletResponse response) throws IOException {
        RateLimitExceededException exceeded = answer.refusal();
        RefusalWriter writer = rules.get().writer(RefusalWriter.class);
        if (exceeded != null && answer.writer() == BodyFormat.EXCEPTION) {
            if (handle(exceeded, request, response)) {
                return true;
            }
        } else if (exceeded != null && answer.writer() == BodyFormat.CUSTOM && writer != null) {
            try {
                writer.write(exceeded.refusal(), request, response);
                return true;
            } catch (IOException | RuntimeException e) {
                UserCode.warnOnce(writer, e);
            }
        } else {
            return false;
        }
        if (!response.isCommitted()) {
            ResponseHeaders.startOver(response);
        }
        return false;
    }

    /** Runs the application's exception handlers, with the request's locale, as its {@code DispatcherServlet} would. */
    private boolean handle(
            RateLimitExceededException exceeded, HttpServletRequest request, HttpServletResponse response) {
        LocaleResolver locales =
                context.containsBean("localeResolver") ? context.getBean("localeResolver", LocaleResolver.class) : null;
        LocaleContext outerLocale = LocaleContextHolder.getLocaleContext();
        request.setAttribute(DispatcherServlet.LOCALE_RESOLVER_ATTRIBUTE, locales);
        request.setAttribute(DispatcherServlet.WEB_APPLICATION_CONTEXT_ATTRIBUTE, context);
        LocaleContextHolder.setLocale(RequestContextUtils.getLocale(request));
        try {
            ModelAndView result = context.getBean("handlerExceptionResolver", HandlerExceptionResolver.class)
                    .resolveException(request, response, null, exceeded);
            return result != null && (result.isEmpty() || render(result, request, response));
        } catch (Exception e) {
            UserCode.warnOnce(exceeded, e);
            return false;
        } finally {
            LocaleContextHolder.setLocaleContext(outerLocale);
        }
    }

    private boolean render(ModelAndView result, HttpServletRequest request, HttpServletResponse response)
            throws Exception {
        View view = result.getView();
        for (ViewResolver resolver :
                context.getBeanProvider(ViewResolver.class).orderedStream().toList()) {
            view = view != null || result.getViewName() == null
                    ? view
                    : resolver.resolveViewName(result.getViewName(), LocaleContextHolder.getLocale());
        }
        if (view != null) {
            Optional.ofNullable(result.getStatus()).ifPresent(status -> response.setStatus(status.value()));
            view.render(result.getModel(), request, response);
        }
        return view != null;
    }
}
