package dev.ratelimit.internal;

/** Which digests of a caller a store needs. */
public enum Naming {
    /** {@link Digest#of}, on which all instances agree. */
    SHARED,
    /** {@link Digest#inProcess}, which is cheaper. */
    IN_PROCESS,
    /** The first, with the second as its twin, so that an operation can be passed on to any store. */
    BOTH
}
