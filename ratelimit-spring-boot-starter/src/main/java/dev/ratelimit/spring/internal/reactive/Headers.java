package dev.ratelimit.spring.internal.reactive;

import static java.util.Objects.requireNonNullElse;

import java.util.List;
import java.util.Map;
import org.springframework.http.HttpHeaders;

/** The methods of {@link HttpHeaders} whose signatures differ in Framework 6, where it is a map. */
final class Headers {

    private Headers() {}

    @SuppressWarnings("unchecked")
    static List<String> lines(HttpHeaders headers, String name) {
        return requireNonNullElse(
                headers instanceof Map<?, ?> map ? (List<String>) map.get(name) : headers.get(name), List.of());
    }

    static List<String> names(HttpHeaders headers) {
        return headers.headerSet().stream().map(Map.Entry::getKey).toList();
    }

    static void remove(HttpHeaders headers, String name) {
        if (headers instanceof Map<?, ?> map) {
            map.remove(name);
        } else {
            headers.remove(name);
        }
    }
}
