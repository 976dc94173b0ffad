package dev.ratelimit.spring;

/** A property or an annotation cannot take effect as written. */
public final class RateLimitConfigurationException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    private final String place;
    private final String problem;

    /**
     * Names a mistake.
     *
     * @param place the property or the annotated method
     * @param problem what is wrong, and how to fix it
     */
    public RateLimitConfigurationException(String place, String problem) {
        super(place + ": " + problem);
        this.place = place;
        this.problem = problem;
    }

    /** The property or the annotated method. */
    public String place() {
        return place;
    }

    /** What is wrong, and how to fix it. */
    public String problem() {
        return problem;
    }
}
