package dev.ratelimit.spring.internal.config;

import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * A rule that bans a caller on the policy.
 *
 * @param statuses The responses that are offences: statuses such as 401, and classes such as 4xx. By default
 *     the status of the policy's own refusals.
 * @param after How many offences in what time start the ban, such as 100/10m. Required.
 * @param duration How long the ban lasts, such as 1h. Required.
 * @param key Who is banned: caller, ip, claim:NAME or bean:NAME, or a list with one of them. By default the caller;
 *     before authentication, the address.
 */
public record BanProperties(
        @DefaultValue List<String> statuses,
        @Nullable String after,
        @Nullable String duration,
        @DefaultValue List<String> key) {}
