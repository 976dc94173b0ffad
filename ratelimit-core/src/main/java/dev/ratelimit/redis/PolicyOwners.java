package dev.ratelimit.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.ratelimit.internal.Digest;
import io.lettuce.core.RedisException;
import io.lettuce.core.ScriptOutputType;
import java.lang.System.Logger;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a record in Redis of which application a policy's name belongs to, and finds the names that another has.
 * Thread-safe. Blocks.
 */
final class PolicyOwners {

    private static final Logger LOG = System.getLogger(RedisStore.class.getName());
    private static final String REGISTER = Script.load("owners");

    /** A name is free again once its application has not run for longer than a monthly quota lasts. */
    private static final Duration LIFE = Duration.ofDays(35);

    private static final long RENEWAL_NANOS = SECONDS.toNanos(15);

    /** Every record has this one's tag, and every call begins with its key, so that all records are on one shard. */
    private static final Digest ANCHOR = Digest.of("policy owners");

    private record Ownership(String application, List<String> policies, String advice) {}

    private final Keys keys;
    private @Nullable Ownership ownership;
    private @Nullable BatchingConnection checkedOn;
    private long checkedAt;
    private volatile String clash = "";

    PolicyOwners(Keys keys) {
        this.keys = keys;
    }

    /** See {@link RedisStore#registerPolicies}. Returns the clash, or an empty text. */
    synchronized String register(Router router, String application, Set<String> policies, String advice) {
        Ownership next = new Ownership(application, policies.stream().sorted().toList(), advice);
        String found = check(router, next, true);
        if (found == null || found.isEmpty()) {
            ownership = next;
            clash = "";
            return "";
        }
        return found;
    }

    /** Renews the records: now and then, and on every new connection, since Redis may have been away or emptied. */
    synchronized void renewIfDue(Router router) {
        BatchingConnection connection = connection(router);
        if (ownership == null
                || connection == null
                || (connection.equals(checkedOn) && System.nanoTime() - checkedAt < RENEWAL_NANOS)) {
            return;
        }
        String found = check(router, ownership, false);
        if (found != null && !found.equals(clash)) {
            clash = found;
            if (!found.isEmpty()) {
                LOG.log(Level.ERROR, "Two applications spend from the same rate limits: " + found);
            }
        }
    }

    /** A clash that was found after the registration, or an empty text. */
    String clash() {
        return clash;
    }

    /** Returns null if Redis did not tell. */
    private @Nullable String check(Router router, Ownership ownership, boolean allOrNone) {
        checkedOn = null;
        BatchingConnection connection = connection(router);
        if (connection == null) {
            return null;
        }
        byte[][] names = Stream.concat(
                        Stream.of(ANCHOR),
                        ownership.policies().stream()
                                .map(name -> ANCHOR.within(Digest.of(name.toLowerCase(Locale.ROOT)))))
                .map(keys::name)
                .toArray(byte[][]::new);
        try {
            List<byte[]> others = connection
                    .redis
                    .sync()
                    .eval(
                            REGISTER,
                            ScriptOutputType.MULTI,
                            names,
                            ownership.application().getBytes(UTF_8),
                            Long.toString(LIFE.toMillis()).getBytes(UTF_8),
                            Boolean.toString(allOrNone).getBytes(UTF_8));
            checkedOn = connection;
            checkedAt = System.nanoTime();
            String clashes = IntStream.range(0, others.size())
                    .filter(i -> others.get(i).length > 0)
                    .mapToObj(i -> "the policy '%s' belongs to the application '%s'"
                            .formatted(
                                    ownership.policies().get(i),
                                    new String(others.get(i), UTF_8).replaceAll("\\p{C}", "?")))
                    .collect(Collectors.joining(", and "));
            return clashes.isEmpty()
                    ? ""
                    : "on this Redis " + clashes + ", and this one is '" + ownership.application() + "'. "
                            + ownership.advice();
        } catch (RedisException triedAgainSoon) {
            return null;
        }
    }

    private static @Nullable BatchingConnection connection(Router router) {
        Server server = router.server(ANCHOR);
        return server == null ? null : server.connection();
    }
}
