package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.spring.internal.http.ExposedHeaders;
import dev.ratelimit.spring.internal.http.RequestState;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Puts the request id and the limit headers on a response, where browsers can see them. */
final class ResponseHeaders {

    private ResponseHeaders() {}

    static void write(RequestState state, HttpServletRequest request, HttpServletResponse response) {
        state.headers(
                Cors.hasOrigin(request) ? (name, value) -> set(name, value, request, response) : response::setHeader);
    }

    static void set(String name, String value, HttpServletRequest request, HttpServletResponse response) {
        response.setHeader(name, value);
        if (Cors.hasOrigin(request)) {
            response.setHeader(
                    ExposedHeaders.NAME, ExposedHeaders.merge(response.getHeaders(ExposedHeaders.NAME), name));
        }
    }

    /** Removes what earlier decisions set. Before Servlet 6.1 a header cannot be removed, only emptied. */
    static void clear(RequestState state, HttpServletResponse response) {
        state.headerNames(name -> {
            response.setHeader(name, null);
            if (response.containsHeader(name)) {
                response.setHeader(name, "");
            }
        });
    }

    /** Drops the status, the body and its headers. Only a reset frees the body for another writer, on every container. */
    static void startOver(HttpServletResponse response) {
        Map<String, List<String>> kept = new LinkedHashMap<>();
        response.getHeaderNames().stream()
                .filter(MutedResponse::outlastsTheAnswer)
                .forEach(name -> kept.put(name, List.copyOf(response.getHeaders(name))));
        response.reset();
        kept.forEach((name, values) -> {
            response.setHeader(name, values.get(0));
            values.stream().skip(1).forEach(value -> response.addHeader(name, value));
        });
    }
}
