package dev.ratelimit.spring.internal.policy;

import dev.ratelimit.BanTrigger;
import dev.ratelimit.Caller;
import dev.ratelimit.Rate;
import java.time.Duration;
import java.util.List;
import java.util.Set;

/**
 * Which responses of a policy are offences, and whose.
 *
 * @param statuses such as {@code 429} and {@code 4xx}
 * @param keyed reads the key from a request. Its limit counts nothing
 */
public record BanRule(Set<String> statuses, BanTrigger trigger, LimitRule keyed) {
    public Key key() {
        return keyed.key();
    }

    public Rate after() {
        return trigger.after();
    }

    public Duration duration() {
        return trigger.duration();
    }

    public boolean shadow() {
        return trigger.shadow();
    }

    /** Tells whether a wrong password or key can be an offence. */
    public boolean countsDenials() {
        return counts(401) || counts(403);
    }

    boolean counts(int status) {
        return RefundRule.lists(statuses, status);
    }

    /** Whoever is not signed in is known only by an address, whatever else it says of itself. */
    List<Caller> callers(Subject subject, boolean identified) {
        boolean byAddress = key().equals(Key.IP) || (!identified && key().needsPrincipal());
        return byAddress ? List.of(subject.substitute()) : keyed.callers(subject, true);
    }
}
