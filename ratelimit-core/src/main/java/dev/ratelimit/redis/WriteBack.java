package dev.ratelimit.redis;

/**
 * Turns a request's one operation into an addition to a quota, which Redis applies once however often it is sent.
 *
 * @param periodEnd the end of the period that the usage belongs to
 * @param node identifies the sender
 * @param number grows with each of the sender's write-backs
 */
record WriteBack(long periodEnd, int node, long number) {}
