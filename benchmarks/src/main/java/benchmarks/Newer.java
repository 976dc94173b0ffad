package benchmarks;

import java.util.Optional;

/** The programs that a few rows need in a newer version than the rest. Without one, its rows are left out. */
final class Newer {

    private Newer() {}

    static Optional<String> java() {
        return property("newer.java", "the home of a JDK 24 or later, for virtual threads");
    }

    static Optional<String> redis() {
        return property("newer.redis", "a redis-server 8.8 or later, for INCREX");
    }

    private static Optional<String> property(String name, String meaning) {
        String value = System.getProperty(name);
        if (value == null) {
            System.out.printf("%nA row is left out. Set -D%s in BENCHMARK_OPTS to %s.%n", name, meaning);
        }
        return Optional.ofNullable(value);
    }
}
