package dev.ratelimit.spring.internal.policy;

import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;

/** The outcomes for which a request gets its charge back. */
public final class RefundRule {

    private static final String SIGNED_IN = "signed-in";
    private static final Pattern STATUS = Pattern.compile("[2-5](xx|\\d\\d)");

    private final Set<String> outcomes;

    private RefundRule(Set<String> outcomes) {
        this.outcomes = outcomes;
    }

    /** Reads statuses such as {@code 404} and {@code 5xx}, and {@code signed-in}. */
    public static RefundRule parse(List<String> words) {
        Set<String> outcomes = new TreeSet<>();
        for (String word : words) {
            String outcome = word.strip().toLowerCase(Locale.ROOT).replaceAll("[ _]", "-");
            if (!outcome.equals(SIGNED_IN) && !isStatus(outcome)) {
                throw new IllegalArgumentException("'" + word
                        + "' is not an outcome. Use a status such as 404, a class such as 5xx, or signed-in");
            }
            outcomes.add(outcome);
        }
        return new RefundRule(outcomes);
    }

    public Set<String> outcomes() {
        return Collections.unmodifiableSet(outcomes);
    }

    public boolean needsSignIn() {
        return outcomes.contains(SIGNED_IN);
    }

    /** Tells whether good requests get their charge back, so that only failures stay counted. */
    public boolean coversSuccess() {
        return outcomes.stream().anyMatch(outcome -> outcome.equals(SIGNED_IN) || outcome.startsWith("2"));
    }

    public boolean covers(int status, boolean signedIn) {
        return (signedIn && needsSignIn() && status != 401 && status != 403) || lists(outcomes, status);
    }

    /** Tells whether a word is a status such as {@code 404}, or a class such as {@code 5xx}. */
    public static boolean isStatus(String word) {
        return STATUS.matcher(word).matches();
    }

    static boolean lists(Set<String> statuses, int status) {
        for (String listed : statuses) {
            if (listed.charAt(0) - '0' == status / 100
                    && (listed.endsWith("xx") || Integer.parseInt(listed) == status)) {
                return true;
            }
        }
        return false;
    }
}
