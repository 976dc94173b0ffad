package dev.ratelimit.spring.internal.policy;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.Caller;
import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.Usage;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.function.Consumer;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** A limit, what it counts by, and how it answers. */
public final class LimitRule {

    /** After this many requests without the key, and none with it, its name is probably wrong. */
    private static final int SUSPICIOUS_MISSES = 3;

    private final Policy policy;
    private final Limit limit;
    private final Key key;
    private final @Nullable OnMissingKey onMissingKey;
    private final Methods methods;
    private final RefundRule refundOn;
    private final ResponseForm response;
    private final ResponseForm policyResponse;

    /** For each part, the requests that lacked it; or -1 once one has had it. */
    private final AtomicIntegerArray misses;

    /** With {@code onMissingKey} null, nobody has said that the key may be missing. */
    public LimitRule(
            Policy policy,
            Limit limit,
            Key key,
            @Nullable OnMissingKey onMissingKey,
            Methods methods,
            RefundRule refundOn,
            ResponseForm response,
            ResponseForm policyResponse) {
        this.policy = policy;
        this.limit = limit;
        this.key = key;
        this.onMissingKey = onMissingKey;
        this.methods = methods;
        this.refundOn = refundOn;
        this.response = response;
        this.policyResponse = policyResponse;
        this.misses = new AtomicIntegerArray(key.parts().size());
    }

    public Policy policy() {
        return policy;
    }

    public Limit limit() {
        return limit;
    }

    public Key key() {
        return key;
    }

    /** Tells whether the configuration says what to do without the key. */
    public boolean expectsMissingKeys() {
        return onMissingKey != null;
    }

    public OnMissingKey onMissingKey() {
        return requireNonNullElse(onMissingKey, OnMissingKey.ADDRESS);
    }

    /** This rule on its policy {@linkplain Policy#withPauses() with pauses}, which shares its usage. */
    public LimitRule withPauses() {
        return new LimitRule(
                policy.withPauses(), limit, key, onMissingKey, methods, refundOn, response, policyResponse);
    }

    public Methods methods() {
        return methods;
    }

    public RefundRule refundOn() {
        return refundOn;
    }

    public ResponseForm response() {
        return response;
    }

    /** How it refuses. A ban covers the whole policy, so this limit's own status and texts would mislead. */
    public ResponseForm responseTo(Usage usage) {
        return usage.ban().isPresent() ? policyResponse : response;
    }

    /** Tells whether the headers of its style may describe it. */
    public boolean isReported(boolean refused) {
        return !limit.shadow()
                && (response.report() == Report.ALWAYS || (refused && response.report() == Report.ON_REFUSAL));
    }

    /** Tells whether a decision needs to know the caller: for the key, or for the plan. */
    public boolean needsCaller() {
        return !limit.plans().isEmpty() || key.parts().contains(Source.CALLER);
    }

    /**
     * Who is counted. There are several if the request gives a part several values, since the application may read any.
     *
     * @param spends false for a reading, which is never refused and never skips a limit
     * @throws InvalidRequestException if there are too many, or if a key that is required is missing
     */
    public List<Caller> callers(Subject subject, boolean spends) {
        if (key.parts().size() == 1 && key.parts().get(0).type() == Source.Type.CALLER) {
            return List.of(subject.caller());
        }
        List<List<Caller>> combinations = List.of(List.of());
        for (int i = 0; i < key.parts().size(); i++) {
            List<Caller> values = values(i, subject, spends);
            if (combinations.size() * values.size() > Key.MAX_VALUES) {
                throw Key.tooManyValues(key.parts().get(i));
            }
            List<List<Caller>> longer = new ArrayList<>(values.size());
            for (List<Caller> start : combinations) {
                for (Caller value : values) {
                    List<Caller> parts = new ArrayList<>(start);
                    parts.add(value);
                    longer.add(parts);
                }
            }
            combinations = longer;
        }
        List<Caller> callers = new ArrayList<>(combinations.size());
        for (List<Caller> parts : combinations) {
            Caller counted = Caller.combining(parts);
            callers.add(needsCaller() ? subject.caller().countedAs(counted) : counted);
        }
        return callers;
    }

    /**
     * Passes the names of the key's parameters to a reader.
     *
     * @throws InvalidRequestException if that does, unless this is a shadow limit
     */
    public void readParameters(Consumer<String> reader) {
        try {
            for (Source part : key.parts()) {
                if (part.type() == Source.Type.PARAM) {
                    reader.accept(part.name());
                }
            }
        } catch (InvalidRequestException e) {
            if (!limit.shadow()) {
                throw e;
            }
        }
    }

    private List<Caller> values(int index, Subject subject, boolean spends) {
        Source part = key.parts().get(index);
        List<Caller> values = switch (part.type()) {
            case CALLER -> List.of(subject.caller());
            case GLOBAL -> List.of(Caller.EVERYONE);
            default -> subject.values(part);
        };
        if (!values.isEmpty()) {
            if (misses.get(index) >= 0) {
                misses.set(index, -1);
            }
            return spends ? values : values.subList(0, 1);
        }
        if (spends
                && onMissingKey == null
                && misses.get(index) >= 0
                && misses.updateAndGet(index, count -> count < 0 || count > SUSPICIOUS_MISSES ? -1 : count + 1)
                        == SUSPICIOUS_MISSES) {
            LogFactory.getLog(LimitRule.class)
                    .warn(
                            ("The limit '%s' of the policy '%s' counts by %s, which no request has had so far, so all are counted by address."
                                            + " Correct the name, or set on-missing-key to address, skip or refuse")
                                    .formatted(limit.name(), policy.name(), part));
        }
        return switch (spends ? onMissingKey() : OnMissingKey.ADDRESS) {
            case ADDRESS -> List.of(subject.substitute());
            case SKIP -> List.of();
            case REFUSE ->
                throw new InvalidRequestException(
                        part.type() == Source.Type.BEAN
                                ? "The request lacks the key that it is counted by."
                                : "The request lacks '" + part + "'.");
        };
    }
}
