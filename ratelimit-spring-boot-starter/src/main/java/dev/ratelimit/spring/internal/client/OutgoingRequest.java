package dev.ratelimit.spring.internal.client;

import dev.ratelimit.Caller;
import dev.ratelimit.spring.internal.policy.Source;
import dev.ratelimit.spring.internal.policy.Subject;
import java.net.URI;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.http.HttpHeaders;
import org.springframework.web.util.UriComponentsBuilder;

/** An outgoing request as a policy sees it. As for code that spends from a policy, every key is the caller. */
record OutgoingRequest(String method, URI url, HttpHeaders headers, Caller caller) implements Subject {

    @Override
    public Caller substitute() {
        return caller;
    }

    @Override
    public List<Caller> values(Source part) {
        return List.of(caller);
    }

    @Override
    public List<String> amounts(Source source) {
        return Stream.ofNullable(
                        switch (source.type()) {
                            case HEADER -> headers.getFirst(source.name());
                            case PARAM, QUERY ->
                                UriComponentsBuilder.fromUri(url)
                                        .build()
                                        .getQueryParams()
                                        .getFirst(source.name());
                            default -> null;
                        })
                .toList();
    }
}
