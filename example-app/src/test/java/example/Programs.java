package example;

import java.io.File;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the programs that tests run. */
final class Programs {

    private Programs() {}

    /** The first of the names that is on the {@code PATH}, or where {@code scripts/install-tools} puts it. */
    static File find(String... names) {
        String folders = System.getenv("PATH") + File.pathSeparator + "../.tools/bin";
        return Stream.of(names)
                .flatMap(name -> Pattern.compile(File.pathSeparator)
                        .splitAsStream(folders)
                        .map(folder -> new File(folder, name).getAbsoluteFile()))
                .filter(File::canExecute)
                .findFirst()
                .orElseThrow(
                        () -> new IllegalStateException(names[0] + " is not on the PATH; scripts/test installs it"));
    }
}
