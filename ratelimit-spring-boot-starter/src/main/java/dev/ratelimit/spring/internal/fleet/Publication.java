package dev.ratelimit.spring.internal.fleet;

import dev.ratelimit.internal.SharedTable;
import dev.ratelimit.spring.SharedPolicies.Version;
import java.io.DataInputStream;
import java.io.IOException;
import java.time.Instant;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A version of the policies, as it is stored. Later ones are greater. */
final class Publication implements Comparable<Publication> {
    final Version version;
    final byte[] value;

    private Publication(Version version, byte[] value) {
        this.version = version;
        this.value = value;
    }

    /** The settings are flat properties. Comments, which may name anyone, are not among them. */
    static Publication of(Version version, Map<String, String> settings) {
        return new Publication(version, Rows.write(out -> {
            out.writeLong(version.number());
            out.writeBoolean(version.deployed());
            out.writeLong(version.at().toEpochMilli());
            Rows.writeText(out, version.by());
            out.writeInt(settings.size());
            for (Map.Entry<String, String> setting : settings.entrySet()) {
                Rows.writeText(out, setting.getKey());
                Rows.writeText(out, setting.getValue());
            }
        }));
    }

    /** Null if there is no row, or it cannot be read. */
    static @Nullable Publication in(SharedTable.@Nullable Row row) {
        return row == null
                ? null
                : Rows.read(row.value(), in -> new Publication(readVersion(in), row.value()))
                        .orElse(null);
    }

    /** Empty if they cannot be read. */
    Optional<Map<String, String>> settings() {
        return Rows.read(value, in -> {
            readVersion(in);
            Map<String, String> settings = new LinkedHashMap<>();
            for (int left = in.readInt(); left > 0; left--) {
                settings.put(Rows.readText(in), Rows.readText(in));
            }
            return settings;
        });
    }

    /** By time, since the numbers start again if an instance that knows of none publishes to an emptied Redis. */
    @Override
    public int compareTo(Publication other) {
        int byTime = version.at().compareTo(other.version.at());
        return byTime != 0 ? byTime : Arrays.compare(value, other.value);
    }

    private static Version readVersion(DataInputStream in) throws IOException {
        return new Version(in.readLong(), in.readBoolean(), Instant.ofEpochMilli(in.readLong()), Rows.readText(in));
    }
}
