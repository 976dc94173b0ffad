package dev.ratelimit.spring;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/** Writes the body of a refusal. Declare one as a bean, and it serves every policy that sets no {@code response.body}. */
@FunctionalInterface
public interface RefusalWriter {

    /** Sets the content type and writes the body. The status and the other headers are set already. */
    void write(Refusal refusal, HttpServletRequest request, HttpServletResponse response) throws IOException;
}
