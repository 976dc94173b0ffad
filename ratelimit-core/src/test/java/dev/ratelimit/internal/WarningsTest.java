package dev.ratelimit.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.fixtures.LogCapture;
import dev.ratelimit.fixtures.Race;
import dev.ratelimit.store.Store;
import java.lang.System.Logger.Level;
import org.junit.jupiter.api.Test;

class WarningsTest {

    @Test
    void eachTextIsLoggedOnceUpToTheBound() {
        Warnings warnings = new Warnings(Store.class, 3);
        try (LogCapture log = new LogCapture()) {
            Race.run(4, 100, i -> {
                warnings.once("a");
                return i;
            });
            for (int i = 0; i < 3; i++) {
                warnings.onceAMinute("b");
                warnings.once(Level.ERROR, "c");
                warnings.once("d");
            }

            assertThat(log.lines()).containsExactly("WARNING a", "WARNING b", "SEVERE c");
        }
    }
}
