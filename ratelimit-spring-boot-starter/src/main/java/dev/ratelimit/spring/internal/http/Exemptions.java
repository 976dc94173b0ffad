package dev.ratelimit.spring.internal.http;

import java.util.List;

/** Who a policy lets through uncounted: anyone that matches one of the entries. */
record Exemptions(List<AddressRange> addresses, List<String> authorities, List<String> beans) {

    /** Tells whether it can be known before authentication who is exempt. */
    boolean goByAddress() {
        return authorities.isEmpty() && beans.isEmpty();
    }

    boolean cover(RequestSubject subject, RequestView request) {
        return (!addresses.isEmpty() && subject.isCertainlyIn(addresses))
                || (!authorities.isEmpty() && authorities.stream().anyMatch(request::hasAuthority))
                || (!beans.isEmpty() && beans.stream().anyMatch(request::isExempt));
    }
}
