package dev.ratelimit.spring.internal.method;

import dev.ratelimit.spring.internal.policy.PolicyUse;
import java.security.Principal;
import java.util.List;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.util.context.ContextView;

/** Finds where calls come from. This class knows no web requests; its subclasses know those of one web stack. */
public class Origins {

    final Principals principals;

    private final Origin outsideRequests;

    public Origins(Principals principals) {
        this.principals = principals;
        this.outsideRequests = new Origin(null, principals::current);
    }

    /** Tells whether the application serves web requests. */
    boolean hasRequests() {
        return false;
    }

    /** Tells whether only a subscriber's context can hold a request. */
    boolean isReactive() {
        return false;
    }

    /** The origin of a call on this thread. It may be read only on this thread, and during the call. */
    Origin onThread() {
        return outsideRequests;
    }

    /** The origin of a subscription. */
    Mono<Origin> inContext(ContextView context, List<PolicyUse> uses, @Nullable Principal ofCaller) {
        return principals
                .reactive()
                .map(principal -> new Origin(null, () -> principal))
                .defaultIfEmpty(new Origin(null, () -> ofCaller));
    }
}
