package dev.ratelimit.spring.container;

import jakarta.servlet.ServletException;
import java.io.IOException;
import java.util.Collections;
import java.util.Locale;
import java.util.Map;

/** Notes a request's peer and forwarded header before Tomcat's {@code RemoteIpValve} rewrites them. */
final class TomcatPeerValve extends org.apache.catalina.valves.ValveBase {

    private final String header;
    private final String lowerCase;

    TomcatPeerValve(String header) {
        super(true);
        this.header = header;
        this.lowerCase = header.toLowerCase(Locale.ROOT);
    }

    @Override
    public void invoke(org.apache.catalina.connector.Request request, org.apache.catalina.connector.Response response)
            throws IOException, ServletException {
        if (request.getAttribute(ServletConnection.AS_RECEIVED) == null) {
            request.setAttribute(
                    ServletConnection.AS_RECEIVED,
                    new ServletConnection.Received(
                            request.getRemoteAddr(),
                            request.getHeader(header) == null
                                    ? Map.of()
                                    : Map.of(lowerCase, Collections.list(request.getHeaders(header)))));
        }
        getNext().invoke(request, response);
    }
}
