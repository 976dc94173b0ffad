package dev.ratelimit.spring.internal.method;

import java.security.Principal;
import java.util.concurrent.Executor;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** Who is signed in, for a call that belongs to no web request. */
public interface Principals {

    /** For an application without Spring Security. */
    Principals NONE = new Principals() {};

    /** The one on this thread. */
    default @Nullable Principal current() {
        return null;
    }

    /** The one in the subscriber's context. */
    default Mono<Principal> reactive() {
        return Mono.empty();
    }

    /** Takes this thread's security context, for executors on which a call goes on after it has waited. */
    default UnaryOperator<Executor> carrier() {
        return executor -> executor;
    }
}
