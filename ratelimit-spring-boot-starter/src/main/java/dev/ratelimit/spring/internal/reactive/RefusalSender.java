package dev.ratelimit.spring.internal.reactive;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.ratelimit.spring.RateLimitExceededException;
import dev.ratelimit.spring.ReactiveRefusalWriter;
import dev.ratelimit.spring.internal.http.RefusalResponse;
import dev.ratelimit.spring.internal.policy.BodyFormat;
import dev.ratelimit.spring.internal.policy.UserCode;
import java.util.List;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.reactive.DispatchExceptionHandler;
import org.springframework.web.reactive.HandlerResult;
import org.springframework.web.reactive.HandlerResultHandler;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Writes refusals straight to the response, so that no error page or authentication can make another answer of one. */
final class RefusalSender {

    private final Cors cors;
    private final List<DispatchExceptionHandler> exceptionHandlers;
    private final List<HandlerResultHandler> resultHandlers;

    RefusalSender(WebFluxStack stack, ListableBeanFactory beans) {
        cors = new Cors(stack, beans);
        exceptionHandlers = beans.getBeanProvider(DispatchExceptionHandler.class)
                .orderedStream()
                .toList();
        resultHandlers = beans.getBeanProvider(HandlerResultHandler.class)
                .orderedStream()
                .toList();
    }

    /** Takes the place of whatever answer has been begun. */
    Mono<Void> write(RefusalResponse answer, LimitedRequest request, ReactiveView view) {
        ServerHttpResponse response = view.exchange.getResponse();
        // A refusal's own status may be 403.
        request.response.judgeDenials(null);
        Mono<Void> builtIn = Mono.defer(() -> {
            if (response.isCommitted()) {
                return Mono.empty();
            }
            byte[] body = answer.body().getBytes(UTF_8);
            begin(answer, request);
            response.getHeaders().set(HttpHeaders.CONTENT_TYPE, answer.contentType());
            response.getHeaders().setContentLength(body.length);
            return response.writeWith(
                    Mono.fromSupplier(() -> response.bufferFactory().wrap(body)));
        });
        return cors.allowReading(view).then(Mono.defer(() -> {
            RateLimitExceededException exceeded = answer.refusal();
            ReactiveRefusalWriter writer = request.rules.writer(ReactiveRefusalWriter.class);
            boolean byWriter = answer.writer() == BodyFormat.CUSTOM && writer != null;
            if (exceeded == null || !(byWriter || answer.writer() == BodyFormat.EXCEPTION)) {
                return builtIn;
            }
            begin(answer, request);
            ServerWebExchange exchange = view.body.passOn(view.exchange);
            return Mono.defer(() -> byWriter
                            ? requireNonNull(writer).write(exceeded.refusal(), exchange)
                            : handle(exceeded, exchange))
                    .onErrorResume(failure -> {
                        if (!failure.equals(exceeded)) {
                            UserCode.warnOnce(byWriter ? requireNonNull(writer) : exceeded, failure);
                        }
                        return builtIn;
                    });
        }));
    }

    private static void begin(RefusalResponse answer, LimitedRequest request) {
        request.headers.startOver();
        request.headers.describe(answer);
        request.response.setRawStatusCode(answer.status());
    }

    /** Runs the application's exception handlers, as its {@code DispatcherHandler} would. Fails if none takes it. */
    private Mono<Void> handle(RateLimitExceededException exceeded, ServerWebExchange exchange) {
        Mono<HandlerResult> handled = Mono.error(exceeded);
        for (DispatchExceptionHandler handler : exceptionHandlers) {
            handled = handled.onErrorResume(failure -> handler.handleError(exchange, failure));
        }
        return handled.flatMap(result -> resultHandlers.stream()
                .filter(handler -> handler.supports(result))
                .findFirst()
                .orElseThrow()
                .handleResult(exchange, result));
    }
}
