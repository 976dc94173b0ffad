package dev.ratelimit.spring.internal.reactive;

import static java.util.stream.Collectors.joining;

import dev.ratelimit.spring.internal.http.ExposedHeaders;
import dev.ratelimit.spring.internal.http.RefusalResponse;
import dev.ratelimit.spring.internal.http.RequestState;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpResponse;
import reactor.core.publisher.Mono;

/** Puts the request id and the limit headers on a response, where browsers can see them. */
final class ResponseHeaders {

    private final ServerHttpRequest request;
    private final ServerHttpResponse response;
    private volatile Map<String, String> ours = Map.of();

    /** The names of a refusal's headers, which the application's writer may still change. */
    private volatile Set<String> ofRefusal = Set.of();

    private boolean awaitsCommit;

    ResponseHeaders(ServerHttpRequest request, ServerHttpResponse response) {
        this.request = request;
        this.response = response;
    }

    /** Replaces what earlier decisions set. */
    void describe(RequestState state) {
        Map<String, String> next = new LinkedHashMap<>();
        state.headers(next::put);
        if (!response.isCommitted() && !next.equals(ours)) {
            ours.keySet().forEach(name -> Headers.remove(response.getHeaders(), name));
            ours = next;
            set(next);
        }
    }

    void describe(RefusalResponse refusal) {
        ofRefusal = refusal.headers().keySet();
        response.getHeaders().setCacheControl("no-store");
        set(refusal.headers());
    }

    /** Drops the headers of an answer that a refusal replaces. */
    void startOver() {
        response.getHeaders().clearContentHeaders();
        Stream.of(HttpHeaders.WWW_AUTHENTICATE, HttpHeaders.TRANSFER_ENCODING, HttpHeaders.ETAG)
                .forEach(name -> Headers.remove(response.getHeaders(), name));
    }

    private void set(Map<String, String> headers) {
        headers.forEach(response.getHeaders()::set);
        if (!awaitsCommit) {
            awaitsCommit = true;
            response.beforeCommit(this::setAgain);
        }
    }

    /** A gateway adds its upstream's headers to ours, and CORS handling replaces the exposed ones. */
    private Mono<Void> setAgain() {
        HttpHeaders headers = response.getHeaders();
        ours.forEach((name, value) -> {
            if (!ofRefusal.contains(name)) {
                headers.set(name, value);
            }
        });
        if (request.getHeaders().getOrigin() != null) {
            String names =
                    Stream.concat(ours.keySet().stream(), ofRefusal.stream()).collect(joining(","));
            if (!names.isEmpty()) {
                headers.set(
                        ExposedHeaders.NAME, ExposedHeaders.merge(Headers.lines(headers, ExposedHeaders.NAME), names));
            }
        }
        return Mono.empty();
    }
}
