package dev.ratelimit.spring;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads the manual's pages. */
final class Manual {

    static final Path ROOT = Path.of("..");

    private Manual() {}

    /** The first YAML block of a page under docs that holds a text. */
    static String yaml(String page, String text) {
        return blocks(ROOT.resolve("docs").resolve(page), "yaml").stream()
                .filter(block -> block.contains(text))
                .findFirst()
                .orElseThrow();
    }

    /** The text under a heading of the second level. */
    static String section(Path page, String heading) {
        return Stream.of(read(page).split("\n## "))
                .filter(section -> section.startsWith(heading + "\n") || section.startsWith("# " + heading + "\n"))
                .findFirst()
                .orElseThrow(() -> new AssertionError(page + " has no section " + heading));
    }

    static List<String> blocks(Path page, String language) {
        return blocks(read(page), language);
    }

    static List<String> blocks(String text, String language) {
        return Pattern.compile("(?s)```" + language + "\n(.*?)```")
                .matcher(text)
                .results()
                .map(block -> block.group(1))
                .toList();
    }

    static String read(Path file) {
        try {
            return Files.readString(file);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
