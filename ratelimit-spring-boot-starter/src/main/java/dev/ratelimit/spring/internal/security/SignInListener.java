package dev.ratelimit.spring.internal.security;

import dev.ratelimit.spring.StaleCredentials;
import dev.ratelimit.spring.internal.http.RequestState;
import dev.ratelimit.spring.internal.servlet.ServletLimiter;
import org.springframework.context.ApplicationListener;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.security.authentication.event.AbstractAuthenticationEvent;
import org.springframework.security.authentication.event.AbstractAuthenticationFailureEvent;
import org.springframework.security.authentication.event.AuthenticationSuccessEvent;
import org.springframework.security.authentication.event.InteractiveAuthenticationSuccessEvent;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/** Passes Spring Security's events on to the servlet request that caused them. */
public final class SignInListener implements ApplicationListener<AbstractAuthenticationEvent> {

    @Override
    public void onApplicationEvent(AbstractAuthenticationEvent event) {
        RequestState state = RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes current
                ? ServletLimiter.stateOf(current.getRequest())
                : null;
        if (state == null) {
            return;
        }
        if (event instanceof AbstractAuthenticationFailureEvent failure) {
            state.signIn().recordFailure(failure.getAuthentication().getName());
            if (Authentications.wereGenuine(failure.getException())) {
                StaleCredentials.mark();
            }
        } else if (event instanceof AuthenticationSuccessEvent
                || event instanceof InteractiveAuthenticationSuccessEvent) {
            state.signIn().recordSuccess(event.getAuthentication() instanceof UsernamePasswordAuthenticationToken);
        }
    }
}
