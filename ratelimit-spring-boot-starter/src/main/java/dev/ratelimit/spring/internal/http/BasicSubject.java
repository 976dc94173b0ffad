package dev.ratelimit.spring.internal.http;

import dev.ratelimit.Caller;
import dev.ratelimit.spring.internal.policy.Source;
import dev.ratelimit.spring.internal.policy.Subject;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A request's HTTP Basic credentials, as an attempt to sign in: their user name stands in for the login form's. */
record BasicSubject(RequestSubject request, String name) implements Subject {

    /** The policy's methods are those of the form. Basic credentials are checked with any. */
    @Override
    public @Nullable String method() {
        return null;
    }

    @Override
    public Caller caller() {
        return request.caller();
    }

    @Override
    public Caller substitute() {
        return request.substitute();
    }

    @Override
    public List<Caller> values(Source part) {
        if (part.type() != Source.Type.PARAM) {
            return request.values(part);
        }
        String folded = CallerIds.fold(name);
        return List.of(folded.isEmpty() ? substitute() : Caller.of(part.type().kind(), folded));
    }

    @Override
    public List<String> amounts(Source source) {
        return List.of();
    }

    @Override
    public boolean hasProxyAddress() {
        return request.hasProxyAddress();
    }
}
