package dev.ratelimit.spring.policy;

/** A request cannot be counted as it is. The message is for the client, and quotes nothing that the client sent. */
public final class InvalidRequestException extends IllegalArgumentException {

    private static final long serialVersionUID = 1L;

    private final int status;

    public InvalidRequestException(String message) {
        this(400, message);
    }

    public InvalidRequestException(int status, String message) {
        super(message);
        this.status = status;
    }

    public int status() {
        return status;
    }
}
