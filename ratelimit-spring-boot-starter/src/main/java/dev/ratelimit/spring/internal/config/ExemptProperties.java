package dev.ratelimit.spring.internal.config;

import java.util.List;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * Requests that are let through uncounted. One matching entry is enough.
 *
 * @param addresses Client addresses or CIDR ranges. By default none.
 * @param authorities Granted authorities, such as ROLE_ADMIN or SCOPE_internal. By default none.
 * @param beans Names of Exemption beans. By default none.
 */
public record ExemptProperties(
        @DefaultValue List<String> addresses,
        @DefaultValue List<String> authorities,
        @DefaultValue List<String> beans) {}
