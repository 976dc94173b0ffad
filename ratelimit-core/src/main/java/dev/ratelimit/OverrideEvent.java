package dev.ratelimit;

import org.jspecify.annotations.Nullable;

/**
 * An override, a top-up or a ban was set or removed. It is raised once, on the instance that stored the change. An
 * entry that runs out raises none. The starter publishes it as an application event.
 *
 * @param by who made this change; {@code rule} for a ban by rule
 * @param caller null if only its digest was known, as for an entry from a list
 */
public record OverrideEvent(
        Action action,
        OverrideEntry entry,
        String by,
        @Nullable Caller caller) {

    public OverrideEvent {
        caller = caller == null || caller.isOnlyDigest() ? null : caller;
    }

    /** What happened to the entry. */
    public enum Action {
        /** It was stored, and is in force. */
        SET,
        /** It was removed before its end. */
        REMOVED,
        /** A shadow policy's rule would have started this ban. Nothing was stored. */
        SHADOW_BAN
    }
}
