package dev.ratelimit;

/** Something that a caller may want to be told about a quota. A shadow quota raises none. */
public sealed interface QuotaEvent permits PassedThreshold, OverageStarted {

    /** The caller, the quota and its figures. */
    Usage usage();
}
