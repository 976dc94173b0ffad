package dev.ratelimit;

/**
 * A caller has used more than a quota that allows overage. Reported once per period, across all instances. The starter
 * publishes it as an application event.
 *
 * @param usage the caller, the quota and its figures
 */
public record OverageStarted(Usage usage) implements QuotaEvent {}
