package dev.ratelimit.spring.internal.container;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.spring.internal.http.BodyFields;
import jakarta.servlet.http.HttpServletRequest;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;
import org.springframework.util.unit.DataSize;

/** The limits that a form must keep to. A container does not apply its own to a body that we read in its place. */
public record FormLimits(long maxBytes, int maxFields) {

    private static final int JETTY_BYTES = 200_000;
    private static final int JETTY_AND_UNDERTOW_FIELDS = 1_000;

    /** The container's limits, within ours. Undertow applies its limit on bytes to any reader. */
    public static FormLimits of(HttpServletRequest wrapped, Environment environment, long ourBytes) {
        HttpServletRequest request = ServletConnection.innermost(wrapped);
        String type = request.getClass().getName();
        Binder settings = Binder.get(environment);
        long bytes = -1;
        int fields = -1;
        if (type.equals("org.apache.catalina.connector.RequestFacade")) {
            var connector = ((org.apache.catalina.connector.Request)
                            requireNonNull(new DirectFieldAccessor(request).getPropertyValue("request")))
                    .getConnector();
            bytes = connector.getMaxPostSize();
            fields = connector.getMaxParameterCount();
        } else if (type.startsWith("org.eclipse.jetty.")) {
            bytes = settings.bind("server.jetty.max-http-form-post-size", DataSize.class)
                    .orElse(DataSize.ofBytes(JETTY_BYTES))
                    .toBytes();
            fields = settings.bind("server.jetty.max-form-keys", Integer.class).orElse(JETTY_AND_UNDERTOW_FIELDS);
        } else if (type.startsWith("io.undertow.")) {
            fields = settings.bind("server.undertow.max-parameters", Integer.class)
                    .orElse(JETTY_AND_UNDERTOW_FIELDS);
        }
        return new FormLimits(
                bytes < 0 ? ourBytes : Math.min(bytes, ourBytes),
                fields < 0 ? BodyFields.MAX_FORM_FIELDS : Math.min(fields, BodyFields.MAX_FORM_FIELDS));
    }
}
