package dev.ratelimit.spring.internal.actuate;

import dev.ratelimit.Decision;
import dev.ratelimit.Usage;
import dev.ratelimit.internal.Warnings;
import dev.ratelimit.spring.RefusalEvent;
import dev.ratelimit.spring.ShadowRefusalEvent;
import dev.ratelimit.spring.internal.policy.CurrentRoute;
import dev.ratelimit.spring.internal.policy.UserCode;
import java.util.Objects;
import java.util.function.Predicate;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationEventPublisher;

/** Publishes refusals and what happens to quotas as application events. */
public final class DecisionEvents {

    private static final Log LOG = LogFactory.getLog(DecisionEvents.class);

    private final ApplicationEventPublisher publisher;
    private final Predicate<String> isPolicy;
    private final Warnings warnings = new Warnings(DecisionEvents.class);

    /** The predicate tells whether there is a policy of a name. */
    public DecisionEvents(ApplicationEventPublisher publisher, Predicate<String> isPolicy) {
        this.publisher = publisher;
        this.isPolicy = isPolicy;
    }

    public void decided(Decision decision) {
        for (Usage usage : decision.usages()) {
            if (decision.admitted() && usage.exceeded()) {
                publish(new ShadowRefusalEvent(usage, route()));
            }
            for (String policy : usage.caller().policiesWithAllowances()) {
                if (!policy.equals(usage.policy().name()) && !isPolicy.test(policy)) {
                    warnings.once("A caller has its own numbers for the policy '" + policy
                            + "', which does not exist, so they have no effect. Correct the name in withAllowance");
                }
            }
        }
        if (!decision.admitted()) {
            Usage refusedBy = decision.refusedBy().orElseThrow();
            if (LOG.isDebugEnabled()) {
                LOG.debug(refusedBy.caller() + " " + decision);
            }
            publish(new RefusalEvent(decision, refusedBy, route()));
        }
    }

    public void publish(Object event) {
        publish(publisher, event);
    }

    private static @Nullable String route() {
        return Objects.toString(CurrentRoute.get(), null);
    }

    /** A listener that throws is logged. */
    public static void publish(ApplicationEventPublisher publisher, Object event) {
        UserCode.call(publisher, listeners -> {
            listeners.publishEvent(event);
            return event;
        });
    }
}
