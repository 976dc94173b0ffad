package dev.ratelimit.memory;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class SmallHeapTest {

    @ParameterizedTest
    @ValueSource(strings = {"memory", "outage"})
    void aMillionMadeUpCallersFitInASmallHeapAndPushOutNothingThatMatters(String mode) throws Exception {
        assertThat(run("256m", MillionCallers.class, mode))
                .contains("admitted 1000000, spent refused true, quota has left 1993, newcomer admitted 10");
    }

    @ParameterizedTest
    @CsvSource({
        "SLIDING_WINDOW, 50, memory",
        "TOKEN_BUCKET,    1, memory",
        "FIXED_WINDOW,    1, mirror",
        "QUOTA,           2, memory",
        "SLIDING_WINDOW,  1, mirror"
    })
    void noneOf200000HalfSpentCallersIsForgotten(String algorithm, String requests, String mode) throws Exception {
        assertThat(run("512m", HalfSpentCallers.class, algorithm, requests, mode))
                .contains("remembered 200000, some forgotten true");
    }

    private static String run(String heap, Class<?> main, String... arguments) throws Exception {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx" + heap,
                "-XX:+ExitOnOutOfMemoryError",
                "-cp",
                System.getProperty("java.class.path"),
                main.getName()));
        command.addAll(List.of(arguments));
        Process process = new ProcessBuilder(command).redirectErrorStream(true).start();

        String output = new String(process.getInputStream().readAllBytes(), UTF_8);

        System.out.println(output);
        assertThat(process.waitFor()).as(output).isZero();
        return output;
    }
}
