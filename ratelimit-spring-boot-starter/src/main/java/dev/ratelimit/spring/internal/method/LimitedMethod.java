package dev.ratelimit.spring.internal.method;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.spring.Costs;
import dev.ratelimit.spring.internal.config.AnnotatedMethod;
import dev.ratelimit.spring.internal.config.Catalog;
import dev.ratelimit.spring.internal.policy.ClaimList;
import dev.ratelimit.spring.internal.policy.PolicySet;
import dev.ratelimit.spring.internal.policy.PolicyUse;
import dev.ratelimit.spring.internal.policy.Source;
import dev.ratelimit.spring.internal.policy.Subject;
import java.security.Principal;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.ResolvableType;

/** Turns one method's calls into claims, under whichever policies are in effect. Thread-safe. */
final class LimitedMethod {

    /** What the annotations mean under one set of policies. */
    private record Compiled(PolicySet policies, List<PolicyUse> uses, Map<Source, ArgumentExpression> expressions) {}

    private final MethodLimiter owner;
    private final AnnotatedMethod method;
    private final ReturnType returnType;
    private final int[] costsParameters;
    private final int[] principalParameters;
    private final PerCatalog<Compiled> compiled;

    LimitedMethod(MethodLimiter owner, AnnotatedMethod method) {
        this.owner = owner;
        this.method = method;
        this.returnType = method.location().read(() -> ReturnType.of(method));
        this.costsParameters = parameters(Costs.class::equals);
        this.principalParameters = parameters(Principal.class::isAssignableFrom);
        this.compiled = new PerCatalog<>(owner.registry, this::compile);
    }

    ReturnType returnType() {
        return returnType;
    }

    Origins origins() {
        return owner.origins;
    }

    List<PolicyUse> uses() {
        return compiled.get().uses();
    }

    /** Tells whether a key depends on a request, because no argument gives it. */
    boolean needsRequest() {
        return uses().stream()
                .flatMap(use -> use.policy().limits().stream()
                        .flatMap(limit -> limit.key().parts().stream())
                        .flatMap(part -> part.equals(Source.CALLER) && use.caller() != null
                                ? use.caller().parts().stream()
                                : Stream.of(part)))
                .anyMatch(part -> part.needsRequest()
                        || (principalParameters.length == 0
                                && (part.equals(Source.CALLER) || ArgumentExpression.namesCaller(part))));
    }

    /**
     * Works out a call's claims. Each of its attempts is a new {@link LimitedCall}.
     *
     * @throws InvalidRequestException if a key or a cost cannot be read
     */
    ClaimList claims(@Nullable Object[] arguments, Origin origin) {
        Compiled current = compiled.get();
        ClaimList claims = new ClaimList(owner.limiter.overrides(), List.of());
        Supplier<@Nullable Principal> principal = () -> principal(arguments, origin);
        for (PolicyUse use : current.uses()) {
            Subject request = origin.request() == null ? null : origin.request().apply(use);
            if (origin.request() == null || request != null) {
                new CallSubject(use, current.expressions(), arguments, request, principal).spend(claims);
            }
        }
        return claims;
    }

    LimitedCall call(ClaimList claims) {
        return new LimitedCall(owner.limiter, compiled.get().policies(), claims);
    }

    /** Goes on with a call that has been admitted. A {@link Costs} argument reports to its permit too. */
    @Nullable
    Object proceed(MethodInvocation invocation, LimitedCall call) throws Throwable {
        @Nullable Object[] arguments = invocation.getArguments();
        for (int index : costsParameters) {
            arguments[index] = new BothCosts(requireNonNullElse((Costs) arguments[index], Costs.NONE), call.charges());
        }
        return invocation.proceed();
    }

    /** Reports the final costs that a result, or an item of one, yields. */
    void report(LimitedCall call, @Nullable Object[] arguments, @Nullable Object result) {
        if (call.charges().needsSettlement()) {
            call.charges().reportFrom(Source.Type.EXPRESSION, source -> {
                ArgumentExpression expression = compiled.get().expressions().get(source);
                return expression == null ? null : expression.finalCost(arguments, result);
            });
        }
    }

    /** Reports the final costs of a call that has ended, and returns the status to settle it with. */
    int outcome(LimitedCall call, @Nullable Object[] arguments, @Nullable Object result, @Nullable Throwable failure) {
        if (failure != null) {
            boolean cancelled = NestedExceptionUtils.getMostSpecificCause(failure) instanceof CancellationException;
            return cancelled ? LimitedCall.CANCELLED : LimitedCall.THREW;
        }
        report(call, arguments, result);
        return LimitedCall.RETURNED;
    }

    private @Nullable Principal principal(@Nullable Object[] arguments, Origin origin) {
        for (int index : principalParameters) {
            if (arguments[index] instanceof Principal principal) {
                return principal;
            }
        }
        return origin.principal().get();
    }

    private Compiled compile(Catalog catalog) {
        List<PolicyUse> uses = catalog.usesOf(method);
        Map<Source, ArgumentExpression> expressions = new HashMap<>();
        for (PolicyUse use : uses) {
            use.units().values().stream()
                    .flatMap(unit -> Stream.ofNullable(unit.finalCost()))
                    .forEach(source -> parse(expressions, source, returnType.value()));
            use.sources().forEach(source -> parse(expressions, source, null));
            if (!owner.origins.hasRequests()) {
                checkNeedsNoRequest(use);
            }
        }
        return new Compiled(catalog.policies(), uses, expressions);
    }

    private void parse(Map<Source, ArgumentExpression> expressions, Source source, @Nullable ResolvableType result) {
        if (source.type() == Source.Type.EXPRESSION) {
            expressions.put(
                    source,
                    method.location().read(() -> new ArgumentExpression(source.name(), method, result, owner.beans)));
        }
    }

    /** A named policy's own settings may be meant for another application, but an annotation's are not. */
    private void checkNeedsNoRequest(PolicyUse use) {
        for (Source source : use.sources()) {
            if (source.needsRequest()
                    && (use.policy().inline() || !use.policy().use().sources().contains(source))) {
                throw method.location()
                        .mistake("'" + source + "' needs a web request, and the application serves none. Read the"
                                + " arguments instead, as in \"#message.tenantId\"");
            }
        }
    }

    private int[] parameters(Predicate<Class<?>> wanted) {
        Class<?>[] types = method.method().getParameterTypes();
        return IntStream.range(0, types.length)
                .filter(i -> wanted.test(types[i]))
                .toArray();
    }

    private record BothCosts(Costs passed, Costs own) implements Costs {

        @Override
        public void report(String unit, long total) {
            own.report(unit, total);
            passed.report(unit, total);
        }

        @Override
        public void add(String unit, long more) {
            own.add(unit, more);
            passed.add(unit, more);
        }
    }
}
