package dev.ratelimit;

/**
 * A caller has used at least a given share of a quota. Reported once per period, across all instances. The starter
 * publishes it as an application event.
 *
 * @param percent the threshold, as the limit declares it
 * @param usage the caller, the quota and its figures
 */
public record PassedThreshold(int percent, Usage usage) implements QuotaEvent {}
