package dev.ratelimit.spring.internal.http;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.spring.internal.policy.Key;
import dev.ratelimit.spring.internal.policy.LimitRule;
import dev.ratelimit.spring.internal.policy.Methods;
import dev.ratelimit.spring.internal.policy.RefundRule;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What each course of an authentication means for the attempt that was counted. */
class SignInOutcomesTest {

    private static final Map<String, Consumer<SignIn>> STEPS = Map.of(
            "password", signIn -> signIn.recordSuccess(true),
            "token", signIn -> signIn.recordSuccess(false),
            "forward", SignIn::recordForward,
            "wrong-basic", SignIn::recordBasicFailure,
            "wrong-ann", signIn -> signIn.recordFailure("ann"),
            "wrong-bob", signIn -> signIn.recordFailure("bob"),
            "denied", SignIn::recordDenial,
            "handler", signIn -> signIn.reachedHandler(false),
            "handler-with-header", signIn -> signIn.reachedHandler(true),
            "nothing", signIn -> {});

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            nothing            | 200 | false | false
            nothing            | 401 | true  | false
            denied             | 403 | true  | false
            password           | 200 | false | true
            password           | 401 | false | true
            password denied    | 403 | false | true
            wrong-basic        | 200 | true  | false
            wrong-ann          | 302 | true  | false
            wrong-bob          | 401 | false | false
            wrong-bob denied   | 401 | false | false
            wrong-ann password | 200 | true  | false
            """)
    void annsBasicAttempt(String steps, int status, boolean failed, boolean passed) {
        SignIn signIn = after(steps);

        assertThat(signIn.basicFailed(status)).as("failed").isEqualTo(failed);
        assertThat(signIn.basicPassed(false)).as("passed").isEqualTo(passed);
    }

    @Test
    void comingToTheHandlerShowsThatItPassedUnlessItIsKnownToHaveFailed() {
        assertThat(after("nothing").basicPassed(true)).isTrue();
        assertThat(after("wrong-basic").basicPassed(true)).isFalse();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            nothing                      | 302 | false | false
            password                     | 302 | true  | true
            password handler             | 302 | true  | true
            password handler-with-header | 302 | false | true
            token handler                | 302 | false | true
            token forward handler        | 302 | true  | true
            wrong-bob password           | 302 | false | false
            wrong-bob password           | 404 | false | false
            wrong-bob                    | 200 | false | false
            wrong-bob                    | 400 | true  | true
            """)
    void aRefundOnSignedInOr200Or400(String steps, int status, boolean byName, boolean byAddress) {
        RefundRule refundOn = RefundRule.parse(List.of("signed-in", "200", "400"));
        LimitRule limit = new LimitRule(null, null, Key.IP, null, Methods.ALL, refundOn, null, null);

        assertThat(after(steps).refunds(limit, status, true)).as("by name").isEqualTo(byName);
        assertThat(after(steps).refunds(limit, status, false)).as("by address").isEqualTo(byAddress);
    }

    private static SignIn after(String steps) {
        SignIn signIn = new SignIn();
        signIn.triesBasic("ann");
        Stream.of(steps.split(" ")).forEach(step -> STEPS.get(step).accept(signIn));
        return signIn;
    }
}
