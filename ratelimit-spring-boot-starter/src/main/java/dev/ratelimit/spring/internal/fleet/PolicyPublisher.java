package dev.ratelimit.spring.internal.fleet;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.SharedTable;
import dev.ratelimit.spring.SharedPolicies;
import dev.ratelimit.spring.SharedPolicies.Status;
import dev.ratelimit.spring.internal.config.ConfigLocation;
import dev.ratelimit.spring.internal.config.PolicyRegistry;
import dev.ratelimit.spring.internal.config.PolicyYaml;
import dev.ratelimit.spring.internal.config.PropertyReader;
import dev.ratelimit.spring.internal.http.HashedAddresses;
import dev.ratelimit.store.Store;
import dev.ratelimit.store.StoreException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;
import org.springframework.util.StringUtils;

/**
 * Keeps this instance on the latest version that any instance of its application has published.
 *
 * <p>The store holds one row: the latest version. A return to the deployed configuration is a version too, so a missing
 * or older row always means that the store has lost something, and whoever knows a later version stores it again.
 */
public final class PolicyPublisher extends PeriodicTask implements SharedPolicies {
    private static final Log LOG = LogFactory.getLog(PolicyPublisher.class);
    private static final Digest KEY = Digest.of("latest");
    private static final int MAX_NAME_LENGTH = 200;
    private static final String UNREADABLE = "The published policies are damaged, or in the format of a later release";

    private final PolicyRegistry registry;
    private final Store store;
    private final SharedTable table;
    private final InstanceList instances;
    private final Consumer<Version> listener;
    private final Instant createdAt;
    private boolean watching;

    /** The latest that this instance has seen, whether it took it or not. */
    private volatile @Nullable Publication latest;

    /** The listener hears of this instance's own changes. */
    public PolicyPublisher(PolicyRegistry registry, Store store, String application, Consumer<Version> listener) {
        super("ratelimit-policies", InstanceList.HEARTBEAT);
        this.registry = registry;
        this.store = store;
        this.table = store.table("published policies of " + application, 1);
        this.instances = new InstanceList(store, application);
        this.listener = listener;
        this.createdAt = Instant.ofEpochMilli(store.millis());
        registry.afterChange(this::workSoon);
    }

    @Override
    public Version publish(String yaml, String by) {
        checkMayChange(by);
        Map<String, String> settings = new LinkedHashMap<>();
        PolicyYaml.flatten(yaml).forEach((name, value) -> settings.put(name, Objects.toString(value, "")));
        registry.check(settings);
        settings.replaceAll((name, value) -> PropertyReader.namesExemptAddresses(name) ? hashed(name, value) : value);
        return change(false, by, settings);
    }

    @Override
    public Version returnToDeployed(String by) {
        checkMayChange(by);
        return change(true, by, Map.of());
    }

    @Override
    public Status status() {
        List<Instance> all = new ArrayList<>();
        boolean complete = true;
        try {
            all.addAll(instances.others());
        } catch (StoreException e) {
            complete = false;
        }
        Publication known = latest;
        all.add(0, instances.self(registry.state()));
        return new Status(known == null ? null : known.version, List.copyOf(all), complete);
    }

    /** Takes the published set before the first request comes, unless the store is away. */
    @Override
    public void start() {
        if (!watching) {
            watching = true;
            table.watch((added, removed) -> workSoon());
        }
        guarded(this::follow);
        super.start();
    }

    @Override
    void work() {
        follow();
        instances.report(registry.state());
    }

    @Override
    void finish() {
        instances.leave();
    }

    private void checkMayChange(String by) {
        Assert.isTrue(
                !by.isBlank() && by.length() <= MAX_NAME_LENGTH && by.chars().noneMatch(Character::isISOControl),
                "Say who makes the change, in one line of up to " + MAX_NAME_LENGTH + " characters");
        Assert.state(isRunning(), "Policies can be published only once the application has started");
        Assert.state(
                registry.catalog().policies().enabled(),
                "Limiting is off on this instance (ratelimit.enabled=false), so it reaches no other");
    }

    private static String hashed(String name, String addresses) {
        return new ConfigLocation(name)
                .read(() -> Stream.of(StringUtils.tokenizeToStringArray(addresses, ","))
                        .map(HashedAddresses::hash)
                        .collect(joining(",")));
    }

    private Version change(boolean deployed, String by, Map<String, String> settings) {
        AtomicReference<Publication> written = new AtomicReference<>();
        table.update(KEY, row -> {
            long number = 1;
            long at = store.millis();
            for (Publication earlier : Arrays.asList(latest, Publication.in(row))) {
                if (earlier != null) {
                    number = Math.max(number, earlier.version.number() + 1);
                    at = Math.max(at, earlier.version.at().toEpochMilli() + 1);
                }
            }
            Publication next =
                    Publication.of(new Version(number, deployed, Instant.ofEpochMilli(at), by.strip()), settings);
            written.set(next);
            return rowOf(next);
        });
        Publication stored = requireNonNull(written.get());
        takeIfLater(stored);
        listener.accept(stored.version);
        return stored.version;
    }

    private void follow() {
        SharedTable.Row row = table.get(KEY);
        Publication stored = Publication.in(row);
        if (stored != null) {
            takeIfLater(stored);
        } else if (row != null) {
            registry.refuse(UNREADABLE);
        }
        Publication known = latest;
        if (known != null && lacks(row, known)) {
            SharedTable.Row before = table.update(KEY, current -> lacks(current, known) ? rowOf(known) : current);
            if (lacks(before, known)) {
                LOG.warn("Redis had lost version " + known.version.number()
                        + " of the rate-limit policies, so this instance has stored it again");
            }
        }
    }

    private synchronized void takeIfLater(Publication next) {
        if (latest != null && next.compareTo(latest) <= 0) {
            return;
        }
        Version version = next.version;
        // A return from before this instance's time must not undo what it has replaced since.
        boolean stale = latest == null && version.deployed() && version.at().isBefore(createdAt);
        latest = next;
        if (stale) {
            return;
        }
        try {
            if (version.deployed()) {
                registry.useDeployed();
            } else {
                registry.usePublished(
                        version.number(),
                        next.settings()
                                .orElseThrow(() -> ConfigLocation.of("policies").mistake(UNREADABLE)));
            }
            LOG.info("Version %d of the rate-limit policies, from %s by %s, %s"
                    .formatted(
                            version.number(),
                            version.at(),
                            version.by(),
                            version.deployed()
                                    ? "returns to the deployed ones"
                                    : "is in effect in place of the deployed ones"));
        } catch (RuntimeException e) {
            registry.refuse("Version " + version.number() + " is not valid on this instance. " + e.getMessage());
        }
    }

    /** A row that cannot be read may be a later release's, and is left alone. */
    private static boolean lacks(SharedTable.@Nullable Row row, Publication known) {
        Publication stored = Publication.in(row);
        return row == null || (stored != null && stored.compareTo(known) < 0);
    }

    private static SharedTable.Row rowOf(Publication publication) {
        return new SharedTable.Row(KEY, publication.value, SharedTable.NEVER);
    }
}
