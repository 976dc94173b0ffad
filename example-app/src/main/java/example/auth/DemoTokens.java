package example.auth;

import java.security.Principal;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.http.SessionCreationPolicy;
import org.springframework.security.core.Authentication;
import org.springframework.security.oauth2.core.DefaultOAuth2AuthenticatedPrincipal;
import org.springframework.security.oauth2.core.OAuth2AuthenticatedPrincipal;
import org.springframework.security.oauth2.server.resource.introspection.BadOpaqueTokenException;
import org.springframework.security.oauth2.server.resource.introspection.OpaqueTokenIntrospector;

/**
 * Bearer tokens such as {@code pro.acme}: a type, a subject, and perhaps a name. One of four words, such as {@code
 * sk.starter.acme.web}, has a plan before the subject. A real API would look them up.
 */
public final class DemoTokens {

    /** What may stand between the dots. */
    public static final String WORD = "[A-Za-z0-9-]+";

    private DemoTokens() {}

    /** A stateless chain for the paths, which signs in by bearer token. */
    public static HttpSecurity api(HttpSecurity http, String paths, OpaqueTokenIntrospector tokens) {
        return http.securityMatcher(paths)
                .csrf(csrf -> csrf.disable())
                .sessionManagement(sessions -> sessions.sessionCreationPolicy(SessionCreationPolicy.STATELESS))
                .oauth2ResourceServer(server -> server.opaqueToken(opaque -> opaque.introspector(tokens)));
    }

    /** Accepts the tokens that match a pattern. The principal is named after the subject. */
    public static OpaqueTokenIntrospector matching(String regex) {
        Pattern pattern = Pattern.compile(regex);
        return token -> {
            if (!pattern.matcher(token).matches()) {
                throw new BadOpaqueTokenException("The token is not valid");
            }
            String[] words = token.split("\\.", -1);
            Map<String, Object> claims = words.length == 4
                    ? Map.of("type", words[0], "plan", words[1], "sub", words[2], "key", words[3])
                    : Map.of("type", words[0], "sub", words[1]);
            return new DefaultOAuth2AuthenticatedPrincipal(claims, List.of());
        };
    }

    /** The type of the token with which someone signed in, or null. */
    public static @Nullable String type(@Nullable Principal principal) {
        return claim(principal, "type");
    }

    /** One word of the token with which someone signed in, or null. */
    public static @Nullable String claim(@Nullable Principal principal, String name) {
        return principal instanceof Authentication authentication
                        && authentication.getPrincipal() instanceof OAuth2AuthenticatedPrincipal token
                ? token.getAttribute(name)
                : null;
    }
}
