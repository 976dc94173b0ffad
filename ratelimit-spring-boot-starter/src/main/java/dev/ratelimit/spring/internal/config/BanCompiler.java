package dev.ratelimit.spring.internal.config;

import dev.ratelimit.BanTrigger;
import dev.ratelimit.Limit;
import dev.ratelimit.Rate;
import dev.ratelimit.spring.internal.policy.BanRule;
import dev.ratelimit.spring.internal.policy.Key;
import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.OnMissingKey;
import dev.ratelimit.spring.internal.policy.RefundRule;
import dev.ratelimit.spring.internal.policy.Source;
import dev.ratelimit.spring.internal.policy.Stage;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Checks a policy's ban rule, and builds it. */
final class BanCompiler {
    /** What a client cannot choose. A bean is the application's own word. */
    private static final Set<Source.Type> PROVEN =
            Set.of(Source.Type.CALLER, Source.Type.IP, Source.Type.CLAIM, Source.Type.BEAN);

    private BanCompiler() {}

    /** The limits are all of the policy's. */
    static BanRule compile(ConfigLocation location, BanProperties ban, Stage stage, List<LimitRule> limits) {
        Rate after = location.at("after").read(() -> Rate.parse(required(ban.after(), "100/10m")));
        Duration duration =
                location.at("duration").read(() -> TypedValues.longDuration(required(ban.duration(), "1h")));
        Set<String> statuses = location.at("statuses")
                .read(() -> ban.statuses().isEmpty() ? statusesOfRefusals(limits) : statuses(ban.statuses()));
        Key key = location.at("key").read(() -> key(ban.key(), stage == Stage.AFTER_AUTHENTICATION));
        LimitRule first = limits.get(0);
        boolean shadow = limits.stream().allMatch(limit -> limit.limit().shadow());
        BanTrigger trigger = location.read(() -> new BanTrigger(first.policy(), after, duration, shadow));
        return new BanRule(
                statuses,
                trigger,
                new LimitRule(
                        first.policy(),
                        Limit.builder("ban", after.toString()).shadow(shadow).build(),
                        key,
                        OnMissingKey.ADDRESS,
                        first.methods(),
                        RefundRule.parse(List.of()),
                        first.response(),
                        first.response()));
    }

    private static String required(@Nullable String text, String example) {
        if (text == null || text.isBlank()) {
            throw new IllegalArgumentException("a ban rule needs this setting. Set it to a value such as " + example);
        }
        return text;
    }

    private static Set<String> statusesOfRefusals(List<LimitRule> limits) {
        return statuses(limits.stream()
                .map(limit -> String.valueOf(limit.response().status()))
                .toList());
    }

    private static Set<String> statuses(List<String> words) {
        Set<String> statuses = new TreeSet<>();
        for (String word : words) {
            String status = word.strip().toLowerCase(Locale.ROOT);
            if (!RefundRule.isStatus(status)) {
                throw new IllegalArgumentException(
                        "'" + word + "' is not a status. Write one such as 401, or a class such as 4xx");
            }
            statuses.add(status);
        }
        return Collections.unmodifiableSet(statuses);
    }

    private static Key key(List<String> texts, boolean hasPrincipal) {
        Key key = texts.isEmpty() ? hasPrincipal ? Key.CALLER : Key.IP : Key.parse(texts);
        if (!hasPrincipal && key.needsPrincipal()) {
            throw new IllegalArgumentException(
                    "nobody is signed in when this policy applies, so it cannot ban by " + key + ". Use ip");
        }
        if (key.parts().stream().map(Source::type).noneMatch(PROVEN::contains)) {
            throw new IllegalArgumentException(
                    "anyone can send any '" + key
                            + "', so a stranger could get somebody else banned. Use ip or caller, or a list such as [ip, param:username]");
        }
        return key;
    }
}
