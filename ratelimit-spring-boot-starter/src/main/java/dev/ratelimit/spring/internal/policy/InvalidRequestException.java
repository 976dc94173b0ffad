package dev.ratelimit.spring.internal.policy;

import org.jspecify.annotations.Nullable;

/** A request cannot be counted as it is. The message is for the client, and quotes nothing that the client sent. */
public final class InvalidRequestException extends IllegalArgumentException {

    private static final long serialVersionUID = 1L;

    private final int status;
    private final @Nullable BodyFormat format;

    public InvalidRequestException(String message) {
        this(400, message);
    }

    public InvalidRequestException(int status, String message) {
        this(status, message, null);
    }

    private InvalidRequestException(int status, @Nullable String message, @Nullable BodyFormat format) {
        super(message);
        this.status = status;
        this.format = format;
    }

    /** The same, to be told in the form of a limit's refusals. */
    InvalidRequestException in(ResponseForm form) {
        return new InvalidRequestException(status, getMessage(), form.body());
    }

    public @Nullable BodyFormat format() {
        return format;
    }

    public int status() {
        return status;
    }
}
