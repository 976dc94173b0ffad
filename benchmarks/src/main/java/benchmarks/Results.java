package benchmarks;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.DoubleStream;

/** The figures of one run, which are saved in a file, and the medians of several runs. */
public final class Results {

    private static final List<String> LINES = new ArrayList<>();

    private Results() {}

    /** Prints the median and the range of each figure in the runs whose files are named. */
    public static void main(String[] files) throws IOException {
        Map<String, List<Double>> figures = new LinkedHashMap<>();
        for (String file : files) {
            for (String line : Files.readAllLines(Path.of(file))) {
                int tab = line.lastIndexOf('\t');
                figures.computeIfAbsent(line.substring(0, tab), name -> new ArrayList<>())
                        .add(Double.valueOf(line.substring(tab + 1)));
            }
        }
        System.out.println(
                "| Row | Contender | Figure | Median | Lowest | Highest | Runs |\n|---|---|---|--:|--:|--:|--:|");
        figures.forEach((name, values) -> {
            DoubleSummaryStatistics all =
                    values.stream().mapToDouble(value -> value).summaryStatistics();
            System.out.printf(
                    Locale.ROOT,
                    "| %s | %.3f | %.3f | %.3f | %d |%n",
                    name.replace("\t", " | "),
                    median(values.stream().mapToDouble(value -> value)),
                    all.getMin(),
                    all.getMax(),
                    all.getCount());
        });
    }

    static void add(String row, String contender, String figure, double value) {
        LINES.add(String.join("\t", row, contender, figure, Double.toString(value)));
    }

    /** Only for a run that has passed all its checks. */
    static Path save() {
        try {
            Path folder = Files.createDirectories(Path.of("benchmarks", "runs"));
            return Files.write(folder.resolve(Instant.now().getEpochSecond() + ".tsv"), LINES);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static double median(DoubleStream values) {
        double[] sorted = values.sorted().toArray();
        return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
    }
}
