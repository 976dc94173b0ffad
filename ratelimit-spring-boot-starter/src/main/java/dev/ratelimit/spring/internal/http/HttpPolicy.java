package dev.ratelimit.spring.internal.http;

import dev.ratelimit.spring.internal.config.ConfigLocation;
import dev.ratelimit.spring.internal.config.PolicyProperties;
import dev.ratelimit.spring.internal.policy.BanRule;
import dev.ratelimit.spring.internal.policy.Key;
import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.PolicyRule;
import dev.ratelimit.spring.internal.policy.PolicyUse;
import dev.ratelimit.spring.internal.policy.Source;
import dev.ratelimit.spring.internal.policy.Stage;
import java.util.List;
import java.util.stream.Stream;

/** A policy, and the requests that it covers besides those of annotated handlers. */
public final class HttpPolicy {

    /**
     * The patterns.
     *
     * @param excluded wins over the paths, and over annotations
     * @param free reported, and never charged or refused
     */
    record Scope(List<PathRule> paths, List<PathRule> excluded, List<PathRule> free) {}

    /** The policy as a path or an annotation attaches it. */
    record Attachment(HttpPolicy policy, PolicyUse use) {}

    final PolicyRule rule;
    final Scope scope;
    final Stage stage;
    final boolean fallback;
    final boolean requestId;
    final Exemptions exemptions;

    /** Its place among all policies, which orders limits as they were declared. */
    final int rank;

    /** Whether it counts failed sign-ins by user name, so that it guards HTTP Basic too. */
    final boolean guardsSignIn;

    /** What the first filter must prepare for a denial: the limit on failures, and a ban key that is read from the body. */
    final List<LimitRule> denialLimits;
    /** Whether its ban rule can refuse before authentication, although its limits come after that. */
    final boolean bansEarly;

    final Attachment byPath;

    HttpPolicy(
            PolicyRule rule,
            PolicyProperties properties,
            Scope scope,
            Exemptions exemptions,
            boolean requestId,
            int rank) {
        this.rule = rule;
        this.scope = scope;
        this.stage = properties.stage();
        this.fallback = properties.fallback();
        this.requestId = requestId;
        this.exemptions = exemptions;
        this.rank = rank;
        this.guardsSignIn =
                stage == Stage.BEFORE_AUTHENTICATION && rule.limits().stream().anyMatch(HttpPolicy::countsUserNames);
        BanRule ban = rule.ban();
        this.bansEarly = stage == Stage.AFTER_AUTHENTICATION
                && ban != null
                && !ban.shadow()
                && ban.key().equals(Key.IP)
                && exemptions.goByAddress();
        this.denialLimits = Stream.concat(
                        Stream.ofNullable(rule.failedAuthentications()),
                        Stream.ofNullable(ban)
                                .map(BanRule::keyed)
                                .filter(keyed -> keyed.key().has(Source.Type.PARAM)))
                .toList();
        this.byPath = attach(rule.use());
    }

    public PolicyRule rule() {
        return rule;
    }

    static boolean countsUserNames(LimitRule limit) {
        return limit.refundOn().coversSuccess() && limit.key().has(Source.Type.PARAM);
    }

    /** Tells whether it counts or prevents guesses at credentials. */
    boolean guardsAuthentication() {
        BanRule ban = rule.ban();
        return stage == Stage.BEFORE_AUTHENTICATION
                || rule.failedAuthentications() != null
                || (ban != null && ban.countsDenials());
    }

    Attachment attach(PolicyUse use) {
        return new Attachment(this, use);
    }

    /** The first filter also sets request ids, and watches for denials. */
    boolean hasWorkAt(Stage filter) {
        return stage == filter || (filter == Stage.BEFORE_AUTHENTICATION && (requestId || !denialLimits.isEmpty()));
    }

    ConfigLocation location() {
        return ConfigLocation.ofPolicy(rule.name());
    }
}
