package dev.ratelimit.spring.actuate;

import dev.ratelimit.Decision;
import dev.ratelimit.PassedThreshold;
import dev.ratelimit.Usage;
import dev.ratelimit.spring.RefusalEvent;
import dev.ratelimit.spring.ShadowRefusalEvent;
import dev.ratelimit.spring.web.UserCode;
import java.util.function.Consumer;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.context.ApplicationEventPublisher;

/** Publishes refusals and passed thresholds as application events. */
public final class DecisionEvents implements Consumer<Decision> {

    private static final Log LOG = LogFactory.getLog(DecisionEvents.class);

    private final ApplicationEventPublisher publisher;

    public DecisionEvents(ApplicationEventPublisher publisher) {
        this.publisher = publisher;
    }

    @Override
    public void accept(Decision decision) {
        if (decision.admitted()) {
            for (Usage usage : decision.usages()) {
                if (usage.exceeded()) {
                    publish(new ShadowRefusalEvent(usage));
                }
            }
        } else {
            Usage refusedBy = decision.refusedBy().orElseThrow();
            if (LOG.isDebugEnabled()) {
                LOG.debug(refusedBy.caller() + " " + decision);
            }
            publish(new RefusalEvent(decision, refusedBy));
        }
        for (PassedThreshold threshold : decision.passedThresholds()) {
            publish(threshold);
        }
    }

    private void publish(Object event) {
        UserCode.call(publisher, listeners -> {
            listeners.publishEvent(event);
            return event;
        });
    }
}
