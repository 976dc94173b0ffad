package dev.ratelimit.spring.internal.fleet;

import dev.ratelimit.internal.Digest;

/** A caller as instances share it: with no id. */
record CallerKey(String kind, Digest digest) {}
