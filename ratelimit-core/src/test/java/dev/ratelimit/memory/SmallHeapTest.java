package dev.ratelimit.memory;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SmallHeapTest {

    @ParameterizedTest
    @ValueSource(strings = {"memory", "outage"})
    @Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void aMillionMadeUpCallersFitInASmallHeapAndPushOutNothingThatMatters(String mode) throws Exception {
        Process flood = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Xmx256m",
                        "-XX:+ExitOnOutOfMemoryError",
                        "-cp",
                        System.getProperty("java.class.path"),
                        MillionCallers.class.getName(),
                        mode)
                .redirectErrorStream(true)
                .start();

        String output = new String(flood.getInputStream().readAllBytes(), UTF_8);

        System.out.println(output);
        assertThat(flood.waitFor()).as(output).isZero();
        assertThat(output).contains("admitted 1000000, spent refused true, quota has left 1993, newcomer admitted 10");
    }
}
