package dev.ratelimit.spring.internal.method;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.spring.internal.policy.Key;
import dev.ratelimit.spring.internal.policy.PolicyUse;
import dev.ratelimit.spring.internal.policy.Source;
import dev.ratelimit.spring.internal.reactive.ReactiveLimiter;
import java.security.Principal;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.util.function.SingletonSupplier;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.util.context.ContextView;

/** Finds the WebFlux request in a subscriber's context. */
public final class ReactiveOrigins extends Origins {

    private final Supplier<ReactiveLimiter> limiter;

    public ReactiveOrigins(Principals principals, BeanFactory beans) {
        super(principals);
        this.limiter = SingletonSupplier.of(() -> beans.getBean(ReactiveLimiter.class));
    }

    @Override
    boolean hasRequests() {
        return true;
    }

    @Override
    boolean isReactive() {
        return true;
    }

    @Override
    Mono<Origin> inContext(ContextView context, List<PolicyUse> uses, @Nullable Principal ofCaller) {
        return Flux.fromIterable(uses)
                .concatMap(use -> limiter.get()
                        .subject(withCallerIfNamed(use), context)
                        .map(subject -> Map.entry(use.policy().name(), subject)))
                .collectMap(Map.Entry::getKey, Map.Entry::getValue)
                .flatMap(byPolicy -> byPolicy.isEmpty()
                        ? super.inContext(context, uses, ofCaller)
                        : Mono.just(new Origin(
                                use -> requireNonNull(byPolicy.get(use.policy().name()))
                                        .orElse(null),
                                () -> null)));
    }

    /** The request fetches only what the sources name, and an expression may name the caller too. */
    private static PolicyUse withCallerIfNamed(PolicyUse use) {
        List<Source> sources = use.sources();
        if (sources.stream().noneMatch(ArgumentExpression::namesCaller)) {
            return use;
        }
        Key all = new Key(
                Stream.concat(sources.stream(), Stream.of(Source.CALLER)).toList());
        return new PolicyUse(use.policy(), use.units(), use.maxWait(), all);
    }
}
