package dev.ratelimit.spring.internal.method;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.Caller;
import dev.ratelimit.spring.internal.policy.ClaimList;
import dev.ratelimit.spring.internal.policy.InvalidRequestException;
import dev.ratelimit.spring.internal.policy.Key;
import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.OnMissingKey;
import dev.ratelimit.spring.internal.policy.PolicyUse;
import dev.ratelimit.spring.internal.policy.PossibleOffences;
import dev.ratelimit.spring.internal.policy.Source;
import dev.ratelimit.spring.internal.policy.Subject;
import java.security.Principal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One call as one policy sees it: its arguments, and the request or the principal that it comes from. */
final class CallSubject implements Subject {

    private final PolicyUse use;
    private final Map<Source, ArgumentExpression> expressions;
    private final @Nullable Object[] arguments;
    private final @Nullable Subject request;
    private final Supplier<@Nullable Principal> principal;
    private @Nullable Caller caller;

    CallSubject(
            PolicyUse use,
            Map<Source, ArgumentExpression> expressions,
            @Nullable Object[] arguments,
            @Nullable Subject request,
            Supplier<@Nullable Principal> principal) {
        this.use = use;
        this.expressions = expressions;
        this.arguments = arguments;
        this.request = request;
        this.principal = principal;
    }

    /** Adds the call's claims. Where the annotation's key is missing, each limit on the caller has its own rule. */
    void spend(ClaimList claims) {
        List<LimitRule> limits = use.policy().limits();
        Key key = use.caller();
        if (key != null) {
            List<@Nullable Caller> parts = partsOf(key);
            if (parts.contains(null)) {
                limits = limits.stream()
                        .filter(CallSubject::appliesWithoutCaller)
                        .toList();
            }
            caller = withPlan(combined(parts));
        }
        claims.spend(use, limits, this);
        // A rule bans whoever calls. An argument may name somebody else, such as a message's recipient.
        boolean namesOther = key != null && use.policy().ban() != null;
        claims.guard(
                use,
                limits,
                namesOther ? new CallSubject(use, expressions, arguments, request, principal) : this,
                true);
    }

    @Override
    public @Nullable String method() {
        return null;
    }

    @Override
    public Caller caller() {
        if (caller == null) {
            caller = ambient();
        }
        return caller;
    }

    @Override
    public Caller substitute() {
        return request != null ? request.substitute() : ambient();
    }

    @Override
    public List<Caller> values(Source part) {
        if (part.type() != Source.Type.EXPRESSION) {
            return request == null ? List.of() : request.values(part);
        }
        List<@Nullable Caller> parts = expression(part).keyParts(arguments, this);
        return parts.size() == 1 && parts.get(0) == null ? List.of() : List.of(combined(parts));
    }

    @Override
    public List<String> amounts(Source source) {
        if (source.type() != Source.Type.EXPRESSION) {
            return request == null ? List.of() : request.amounts(source);
        }
        String cost = expression(source).cost(arguments);
        return cost == null ? List.of() : List.of(cost);
    }

    @Override
    public boolean hasProxyAddress() {
        return request != null && request.hasProxyAddress();
    }

    @Override
    public @Nullable PossibleOffences offencesOfRequest() {
        return request == null ? null : request.offencesOfRequest();
    }

    /** Who calls, whatever key the annotation gives. */
    Caller ambient() {
        if (request != null) {
            return request.caller();
        }
        Caller user = Subject.userOf(principal.get());
        return user != null ? user : Caller.EVERYONE;
    }

    /** Null stands for a part that is missing. */
    private List<@Nullable Caller> partsOf(Key key) {
        List<@Nullable Caller> parts = new ArrayList<>(2);
        for (Source part : key.parts()) {
            switch (part.type()) {
                case EXPRESSION -> parts.addAll(expression(part).keyParts(arguments, this));
                case CALLER -> parts.add(ambient());
                case GLOBAL -> parts.add(Caller.EVERYONE);
                default -> {
                    List<Caller> values = values(part);
                    if (values.size() > 1) {
                        throw new InvalidRequestException("'" + part.name() + "' has different values. Send one.");
                    }
                    parts.add(values.isEmpty() ? null : values.get(0));
                }
            }
        }
        return parts;
    }

    private Caller combined(List<@Nullable Caller> parts) {
        List<Caller> present = new ArrayList<>(parts.size());
        for (Caller part : parts) {
            present.add(part != null ? part : substitute());
        }
        return Caller.combining(present);
    }

    /** Plans apply to any key: an id has the plan of whoever calls. A {@link Caller} from the application has its own. */
    private Caller withPlan(Caller key) {
        boolean hasPlans = false;
        for (LimitRule limit : use.policy().limits()) {
            hasPlans |= !limit.limit().plans().isEmpty();
        }
        return hasPlans && ArgumentExpression.isId(key.parts().get(0))
                ? ambient().countedAs(key)
                : key;
    }

    private ArgumentExpression expression(Source source) {
        return requireNonNull(expressions.get(source));
    }

    private static boolean appliesWithoutCaller(LimitRule limit) {
        if (!limit.key().has(Source.Type.CALLER) || limit.onMissingKey() == OnMissingKey.ADDRESS) {
            return true;
        }
        if (limit.onMissingKey() == OnMissingKey.REFUSE && !limit.limit().shadow()) {
            throw new InvalidRequestException("The call lacks the key that it is counted by.");
        }
        return false;
    }
}
