package dev.ratelimit.spring.internal.container;

import static java.util.stream.Collectors.toUnmodifiableSet;

import dev.ratelimit.spring.internal.http.ClientAddresses;
import jakarta.servlet.ServletException;
import java.io.IOException;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Notes a request's peer and forwarded headers before Tomcat's {@code RemoteIpValve} rewrites them. */
final class TomcatPeerValve extends org.apache.catalina.valves.ValveBase {

    private final Set<String> names;

    TomcatPeerValve(String header) {
        super(true);
        names = Stream.of(header, ClientAddresses.FORWARDED_FOR)
                .map(name -> name.toLowerCase(Locale.ROOT))
                .collect(toUnmodifiableSet());
    }

    @Override
    public void invoke(org.apache.catalina.connector.Request request, org.apache.catalina.connector.Response response)
            throws IOException, ServletException {
        if (request.getAttribute(ServletConnection.AS_RECEIVED) == null) {
            Map<String, List<String>> headers = new HashMap<>();
            for (String name : names) {
                if (request.getHeader(name) != null) {
                    headers.put(name, Collections.list(request.getHeaders(name)));
                }
            }
            request.setAttribute(
                    ServletConnection.AS_RECEIVED, new ServletConnection.Received(request.getRemoteAddr(), headers));
        }
        getNext().invoke(request, response);
    }
}
