package dev.ratelimit.spring.web;

import dev.ratelimit.Caller;
import dev.ratelimit.spring.CallerResolver;
import jakarta.servlet.http.HttpServletRequest;
import java.security.Principal;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Who is behind one request. Each answer is worked out when first needed. */
final class Visitor {

    final HttpServletRequest request;
    private final Visitors ways;
    private ClientAddresses.@Nullable Client client;
    private @Nullable Caller address;
    private @Nullable Caller caller;

    Visitor(HttpServletRequest request, Visitors ways) {
        this.request = request;
        this.ways = ways;
    }

    Caller caller() {
        if (caller == null) {
            caller = resolve();
        }
        return caller;
    }

    Caller address() {
        if (address == null) {
            address = Caller.of("ip", client().id());
        }
        return address;
    }

    /** A proxy's own address must not exempt everyone for whom it forwards. */
    boolean isCertainlyIn(List<AddressRange> ranges) {
        byte[] bytes = client().address();
        return bytes != null && client().certain() && AddressRange.anyContains(ranges, bytes);
    }

    boolean hasAnyAuthority(List<String> authorities) {
        return authorities.stream().anyMatch(authority -> ways.security().hasAuthority(request, authority));
    }

    @Nullable
    String claim(String name) {
        Object claim = ways.security().claim(request, name);
        return claim == null ? null : claim.toString();
    }

    private Caller resolve() {
        for (CallerResolver resolver : ways.resolvers().get()) {
            Caller resolved = UserCode.call(resolver, bean -> bean.resolve(request));
            if (resolved != null) {
                return resolved;
            }
        }
        Principal principal = ways.security().principal(request);
        String name = principal == null ? null : UserCode.call(principal, Principal::getName);
        return name == null || name.isEmpty() ? address().withPlan(Caller.ANONYMOUS) : Caller.of("user", name);
    }

    private ClientAddresses.Client client() {
        if (client == null) {
            client = ways.addresses().of(request);
        }
        return client;
    }
}
