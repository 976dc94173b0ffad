package dev.ratelimit.spring.web;

import dev.ratelimit.spring.CallerResolver;
import jakarta.servlet.http.HttpServletRequest;
import java.util.List;
import java.util.function.Supplier;

/** The application's ways of telling who is behind a request. */
public record Visitors(Supplier<List<CallerResolver>> resolvers, ClientAddresses addresses, Security security) {

    Visitor of(HttpServletRequest request) {
        return new Visitor(request, this);
    }
}
