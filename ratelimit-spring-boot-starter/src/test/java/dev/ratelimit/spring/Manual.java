package dev.ratelimit.spring;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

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

    static List<String> blocks(Path page, String language) {
        return Pattern.compile("(?s)```" + language + "\n(.*?)```")
                .matcher(read(page))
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
