package dev.ratelimit.spring.web;

import dev.ratelimit.spring.Exemption;
import java.util.List;

/** Who a policy lets through uncounted: anyone that matches one of the entries. */
public record Exemptions(List<AddressRange> addresses, List<String> authorities, List<Exemption> beans) {

    boolean cover(Visitor visitor) {
        if (!addresses.isEmpty() && visitor.isCertainlyIn(addresses)) {
            return true;
        }
        if (!authorities.isEmpty() && visitor.hasAnyAuthority(authorities)) {
            return true;
        }
        for (Exemption exemption : beans) {
            if (Boolean.TRUE.equals(UserCode.call(exemption, bean -> bean.exempts(visitor.request)))) {
                return true;
            }
        }
        return false;
    }
}
