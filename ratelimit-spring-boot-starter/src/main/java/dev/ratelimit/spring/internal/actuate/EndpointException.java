package dev.ratelimit.spring.internal.actuate;

/** Ends an operation with a status and a reason. */
final class EndpointException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    final int status;

    EndpointException(int status, String reason) {
        super(reason, null, false, false);
        this.status = status;
    }

    static EndpointException notFound(String reason) {
        return new EndpointException(404, reason);
    }
}
