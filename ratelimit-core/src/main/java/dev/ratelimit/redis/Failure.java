package dev.ratelimit.redis;

import static java.util.Objects.requireNonNullElse;

import io.lettuce.core.RedisCommandExecutionException;
import java.security.cert.CertPathBuilderException;
import java.security.cert.CertificateException;
import java.util.List;
import java.util.Map;

/**
 * Why a server is not used.
 *
 * @param rejected whether it turns down our credentials or settings, which no waiting mends
 */
record Failure(String reason, boolean rejected) {

    private static final String CREDENTIALS = "Check the user name and the password";
    private static final String PERMISSIONS =
            "The user needs +eval +evalsha +mget +set +time +ping on the key prefix; on a Cluster also +cluster|slots +asking";

    /** CrossSlotDecision of Redis's error messages, and the mend for each. */
    private static final List<Map.Entry<String, String>> REJECTIONS = List.of(
            Map.entry("WRONGPASS", CREDENTIALS),
            Map.entry("NOAUTH", CREDENTIALS),
            Map.entry("invalid password", CREDENTIALS),
            Map.entry("without any password configured", "Remove the password"),
            Map.entry("NOPERM", PERMISSIONS),
            Map.entry("ACL failure", PERMISSIONS),
            Map.entry("user executing the script", PERMISSIONS),
            Map.entry("DENIED", "Set a password on the server, or turn off its protected mode"),
            Map.entry("DB index", "Choose a database that the server has"),
            Map.entry("SELECT is not allowed", "A Cluster has only database 0"),
            Map.entry("CROSSSLOT", "This server is part of a Cluster: configure it as one"),
            Map.entry("cluster support disabled", "This server is not part of a Cluster: configure it as a single one"),
            Map.entry("No such master", "Check the name of the Sentinel master"),
            Map.entry("unknown command", "The server must allow Lua scripts, and be of the configured kind"));

    static Failure away(String reason) {
        return new Failure(reason, false);
    }

    static Failure of(Throwable error) {
        Throwable root = error;
        for (Throwable cause = error; cause != null; cause = cause.getCause()) {
            root = cause;
            if (cause instanceof CertificateException || cause instanceof CertPathBuilderException) {
                return new Failure(
                        text(cause) + ". Trust the server's certificate, and use a host name that it lists", true);
            }
            if (cause instanceof RedisCommandExecutionException) {
                String reply = text(cause);
                return REJECTIONS.stream()
                        .filter(rejection -> reply.contains(rejection.getKey()))
                        .findFirst()
                        .map(rejection -> new Failure(reply + ". " + rejection.getValue(), true))
                        .orElse(away(reply));
            }
        }
        // Lettuce checks for the native transport that a Unix socket needs only when it connects.
        return new Failure(text(root), text(root).contains("epoll"));
    }

    /** Redis quotes the arguments of a command that it does not know, and those may be a password. */
    private static String text(Throwable error) {
        String message = requireNonNullElse(error.getMessage(), error.getClass().getSimpleName());
        return message.replaceAll("(?s), with args beginning with.*| script: \\w+, on @user_script.*|\\.$", "")
                .replaceAll("\\p{C}", "?");
    }
}
