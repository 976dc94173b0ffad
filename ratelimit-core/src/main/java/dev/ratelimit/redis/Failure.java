package dev.ratelimit.redis;

import static java.util.Objects.requireNonNullElse;

import io.lettuce.core.RedisCommandExecutionException;
import java.security.cert.CertPathBuilderException;
import java.security.cert.CertificateException;
import java.util.List;
import java.util.regex.Pattern;

/** Why a connection is not used. */
record Failure(Kind kind, String reason) {

    enum Kind {
        /** The server does not serve, and is expected back. */
        AWAY,
        /** It does not answer in time. */
        SLOW,
        /** It turns down our credentials or settings, or can never run the script. No waiting mends that. */
        REJECTED,
        /** It is not what it was when the connection was opened, so a new connection must find out. */
        CHANGED,
        /** It was taken for a single endpoint, and is part of a Cluster. */
        REDIRECTS
    }

    /** Carries a failure that is already understood. */
    static final class Known extends RuntimeException {

        private static final long serialVersionUID = 1L;

        private final transient Failure failure;

        Known(Kind kind, String reason) {
            super(reason, null, false, false);
            this.failure = new Failure(kind, reason);
        }
    }

    private record Rejection(Pattern reply, String advice) {

        Rejection(String reply, String advice) {
            this(Pattern.compile(reply), advice);
        }
    }

    static final String NEEDS_SCRIPTS = "The server must be Redis 6.2 or later, or Valkey, and allow Lua scripts";

    private static final String UNSUPPORTED = "(?i)unknown (sub)?command|unsupported|not (supported|allowed)|disabled";

    /** Redis's refusals that pass by themselves. */
    private static final Pattern PASSING =
            Pattern.compile("\\b(OOM|READONLY|LOADING|BUSY|MASTERDOWN|CLUSTERDOWN|MISCONF|NOREPLICAS|TRYAGAIN)\\b");

    private static final List<Rejection> REJECTIONS = List.of(
            new Rejection("WRONGPASS|NOAUTH|invalid password", "Check the user name and the password"),
            new Rejection("without any password configured|no password is set", "Remove the password"),
            new Rejection(
                    "NOPERM|ACL failure|user executing the script",
                    "The user needs +eval +evalsha +mget +set +time +ping on the key prefix; on a Cluster also"
                            + " +cluster|slots +asking"),
            new Rejection("DENIED", "Set a password on the server, or turn off its protected mode"),
            new Rejection("DB index", "Choose a database that the server has"),
            new Rejection("No such master", "Check the name of the Sentinel master"),
            new Rejection(
                    UNSUPPORTED + "|syntax error|user_script|compiling script|from (Lua )?script", NEEDS_SCRIPTS));

    static Failure away(String reason) {
        return new Failure(Kind.AWAY, reason);
    }

    static Failure of(Throwable error) {
        Throwable root = error;
        for (Throwable cause = error; cause != null; cause = cause.getCause()) {
            root = cause;
            if (cause instanceof Known known) {
                return known.failure;
            }
            if (cause instanceof CertificateException || cause instanceof CertPathBuilderException) {
                return new Failure(
                        Kind.REJECTED,
                        text(cause) + ". Trust the server's certificate, and use a host name that it lists");
            }
            if (cause instanceof RedisCommandExecutionException) {
                return ofReply(text(cause));
            }
        }
        // Lettuce checks for the native transport that a Unix socket needs only when it connects.
        return new Failure(text(root).contains("epoll") ? Kind.REJECTED : Kind.AWAY, text(root));
    }

    boolean rejected() {
        return kind == Kind.REJECTED;
    }

    /** Whether the server lacks the command, whoever asks. */
    boolean unsupported() {
        return rejected() && reason.endsWith(NEEDS_SCRIPTS);
    }

    /** Whether an error reply is Redis's own. A proxy's may follow a script that ran, and whose reply the proxy lost. */
    boolean nothingRan() {
        return kind != Kind.AWAY || PASSING.matcher(reason).find();
    }

    private static Failure ofReply(String reply) {
        if (PASSING.matcher(reply).find()) {
            return away(reply);
        }
        if (reply.startsWith("MOVED ") || reply.startsWith("ASK ")) {
            return new Failure(Kind.REDIRECTS, reply);
        }
        if (reply.matches("(?i).*(cross.?slot|same (hash )?slot).*")) {
            return new Failure(Kind.CHANGED, reply);
        }
        return REJECTIONS.stream()
                .filter(rejection -> rejection.reply().matcher(reply).find())
                .findFirst()
                .map(rejection -> new Failure(Kind.REJECTED, reply + ". " + rejection.advice()))
                .orElse(away(reply));
    }

    /** Redis quotes the arguments of a command that it does not know, and those may be a password. */
    private static String text(Throwable error) {
        String message = requireNonNullElse(error.getMessage(), error.getClass().getSimpleName());
        return message.replaceAll("(?s), with args beginning with.*| script: \\w+, on @user_script.*", "")
                .replaceAll("\\.$", "")
                .replaceAll("\\p{C}", "?");
    }
}
