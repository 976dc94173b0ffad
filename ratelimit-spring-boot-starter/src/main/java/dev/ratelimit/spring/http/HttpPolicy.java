package dev.ratelimit.spring.http;

import dev.ratelimit.spring.config.ConfigLocation;
import dev.ratelimit.spring.config.PolicyProperties;
import dev.ratelimit.spring.policy.LimitRule;
import dev.ratelimit.spring.policy.PolicyRule;
import dev.ratelimit.spring.policy.PolicyUse;
import dev.ratelimit.spring.policy.Source;
import dev.ratelimit.spring.policy.Stage;
import java.util.List;
import org.springframework.web.util.pattern.PathPattern;

/** A policy, and the requests that it covers besides those of annotated handlers. */
public final class HttpPolicy {

    /**
     * The patterns.
     *
     * @param excluded wins over the paths, and over annotations
     * @param free reported, and never charged or refused
     */
    public record Scope(List<PathPattern> paths, List<PathPattern> excluded, List<PathPattern> free) {}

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
        this.byPath = attach(rule.use());
    }

    public PolicyRule rule() {
        return rule;
    }

    public Scope scope() {
        return scope;
    }

    static boolean countsUserNames(LimitRule limit) {
        return limit.refundOn().coversSuccess() && limit.key().has(Source.Type.PARAM);
    }

    Attachment attach(PolicyUse use) {
        return new Attachment(this, use);
    }

    /** The first filter also sets request ids, and watches for denials. */
    boolean hasWorkAt(Stage filter) {
        return stage == filter
                || (filter == Stage.BEFORE_AUTHENTICATION
                        && (requestId || rule.failedAuthentications() != null || rule.ban() != null));
    }

    ConfigLocation location() {
        return ConfigLocation.ofPolicy(rule.name());
    }
}
