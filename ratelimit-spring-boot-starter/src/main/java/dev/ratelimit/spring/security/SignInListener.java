package dev.ratelimit.spring.security;

import dev.ratelimit.spring.StaleCredentials;
import dev.ratelimit.spring.web.Exchange;
import org.springframework.context.ApplicationListener;
import org.springframework.security.authentication.event.AbstractAuthenticationEvent;
import org.springframework.security.authentication.event.AbstractAuthenticationFailureEvent;
import org.springframework.security.authentication.event.AuthenticationSuccessEvent;
import org.springframework.security.authentication.event.InteractiveAuthenticationSuccessEvent;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/** Notes how a request's authentication went, which its status does not show: a login form redirects either way. */
public final class SignInListener implements ApplicationListener<AbstractAuthenticationEvent> {

    /** Thrown only after the signature was verified, so the token was not guessed. */
    private static final String GENUINE_JWT = "org.springframework.security.oauth2.jwt.JwtValidationException";

    @Override
    public void onApplicationEvent(AbstractAuthenticationEvent event) {
        Exchange exchange = RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes current
                ? Exchange.find(current.getRequest())
                : null;
        if (exchange == null) {
            return;
        }
        if (event instanceof AbstractAuthenticationFailureEvent failure) {
            exchange.recordSignIn(false);
            for (Throwable cause = failure.getException(); cause != null; cause = cause.getCause()) {
                if (cause.getClass().getName().equals(GENUINE_JWT)) {
                    StaleCredentials.mark();
                }
            }
        } else if (event instanceof AuthenticationSuccessEvent
                || event instanceof InteractiveAuthenticationSuccessEvent) {
            exchange.recordSignIn(true);
        }
    }
}
