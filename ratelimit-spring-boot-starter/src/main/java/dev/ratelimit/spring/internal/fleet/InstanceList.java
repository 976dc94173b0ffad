package dev.ratelimit.spring.internal.fleet;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.SharedTable;
import dev.ratelimit.spring.SharedPolicies.Instance;
import dev.ratelimit.spring.SharedPolicies.Source;
import dev.ratelimit.spring.internal.config.PolicyRegistry;
import dev.ratelimit.store.Store;
import java.io.DataInputStream;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.UUID;
import java.util.function.Supplier;
import org.springframework.util.StringUtils;
import org.springframework.util.function.SingletonSupplier;

/** Where the instances of one application tell each other which policies they have. Thread-safe. Blocks. */
final class InstanceList {
    /** How often an instance must report. It is listed three times as long. */
    static final Duration HEARTBEAT = Duration.ofSeconds(20);

    private static final int MAX_INSTANCES = 10_000;
    private static final int MAX_PROBLEM_LENGTH = 1_000;

    /** Looking the host up may be slow, so the start-up does not do it. */
    private static final Supplier<String> NAME =
            SingletonSupplier.of(() -> ManagementFactory.getRuntimeMXBean().getName());

    private final Digest self = Digest.of(UUID.randomUUID().toString());
    private final Store store;
    private final SharedTable table;

    InstanceList(Store store, String application) {
        this.store = store;
        this.table = store.table("instances of " + application, MAX_INSTANCES);
    }

    Instance self(PolicyRegistry.State state) {
        String problem = state.problem();
        return new Instance(
                NAME.get(),
                true,
                state.source(),
                state.version(),
                problem == null ? null : StringUtils.truncate(problem, MAX_PROBLEM_LENGTH),
                Instant.ofEpochMilli(store.millis()));
    }

    void report(PolicyRegistry.State state) {
        Instance instance = self(state);
        byte[] value = Rows.write(out -> {
            Rows.writeText(out, instance.name());
            Rows.writeText(out, instance.source().name());
            out.writeLong(instance.version());
            Rows.writeText(out, requireNonNullElse(instance.problem(), ""));
            out.writeLong(instance.reportedAt().toEpochMilli());
        });
        table.put(
                self,
                value,
                instance.reportedAt().plus(HEARTBEAT.multipliedBy(3)).toEpochMilli());
    }

    void leave() {
        table.remove(self);
    }

    List<Instance> others() {
        return table.read().stream()
                .filter(row -> !row.key().equals(self))
                .flatMap(row -> Rows.read(row.value(), InstanceList::read).stream())
                .sorted(Comparator.comparing(Instance::name))
                .toList();
    }

    private static Instance read(DataInputStream in) throws IOException {
        String name = Rows.readText(in);
        Source source = Source.valueOf(Rows.readText(in));
        long version = in.readLong();
        String problem = Rows.readText(in);
        return new Instance(
                name, false, source, version, problem.isEmpty() ? null : problem, Instant.ofEpochMilli(in.readLong()));
    }
}
