package dev.ratelimit.spring.internal.security;

import dev.ratelimit.spring.internal.method.Principals;
import java.security.Principal;
import java.util.concurrent.Executor;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.security.concurrent.DelegatingSecurityContextExecutor;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.context.ReactiveSecurityContextHolder;
import org.springframework.security.core.context.SecurityContext;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.security.core.context.SecurityContextHolderStrategy;
import reactor.core.publisher.Mono;

/** Reads Spring Security's context. It needs only spring-security-core. */
public final class SpringPrincipals implements Principals {

    private final SecurityContextHolderStrategy contexts;

    public SpringPrincipals(BeanFactory beans) {
        this.contexts = beans.getBeanProvider(SecurityContextHolderStrategy.class)
                .getIfUnique(SecurityContextHolder::getContextHolderStrategy);
    }

    @Override
    public @Nullable Authentication current() {
        return Authentications.signedIn(contexts.getContext().getAuthentication());
    }

    @Override
    public Mono<Principal> reactive() {
        return ReactiveSecurityContextHolder.getContext()
                .mapNotNull(context -> Authentications.signedIn(context.getAuthentication()));
    }

    @Override
    public UnaryOperator<Executor> carrier() {
        SecurityContext context = contexts.getContext();
        return executor -> {
            DelegatingSecurityContextExecutor carrying = new DelegatingSecurityContextExecutor(executor, context);
            carrying.setSecurityContextHolderStrategy(contexts);
            return carrying;
        };
    }
}
