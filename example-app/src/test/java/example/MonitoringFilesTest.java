package example;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.fixtures.Http;
import dev.ratelimit.fixtures.RedisProcess;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The dashboard and the alert rules, against a real Prometheus that scrapes the example. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class MonitoringFilesTest {

    private static final Path RULES =
            Path.of("../monitoring/prometheus-alerts.yml").toAbsolutePath();
    private static final Path DASHBOARD = Path.of("../monitoring/grafana-dashboard.json");

    @AutoClose
    private final Instances app = Instances.inMemory();

    private final Http prometheus = new Http(RedisProcess.freePort());
    private Process process;

    @BeforeAll
    void scrape(@TempDir Path folder) throws IOException {
        Path configuration = Files.writeString(folder.resolve("prometheus.yml"), """
                global: { scrape_interval: 1s }
                rule_files: ["%s"]
                scrape_configs:
                  - job_name: example
                    metrics_path: /actuator/prometheus
                    static_configs: [{ targets: ["127.0.0.1:%d"] }]
                """.formatted(
                        RULES, app.http().port()));
        app.http().statuses(6, "/programs/offers");
        process = new ProcessBuilder(
                        Programs.find("prometheus").getPath(),
                        "--config.file=" + configuration,
                        "--storage.tsdb.path=" + folder.resolve("data"),
                        "--web.listen-address=127.0.0.1:" + prometheus.port())
                .redirectErrorStream(true)
                .redirectOutput(Path.of("target", "prometheus.log").toFile())
                .start();
        await().atMost(Duration.ofSeconds(90))
                .ignoreExceptions()
                .until(() -> !query("count_over_time(ratelimit_store_outage[5m]) > 1")
                        .isEmpty());
    }

    @AfterAll
    void stop() throws InterruptedException {
        if (process != null) {
            process.destroyForcibly().waitFor();
        }
    }

    @Test
    void eachPanelShowsData() {
        JsonNode dashboard = JsonMapper.shared().readTree(DASHBOARD);
        List<JsonNode> targets = dashboard.findParents("expr");

        assertThat(targets).hasSizeGreaterThanOrEqualTo(dashboard.get("panels").size());
        for (JsonNode target : targets) {
            String expression = withVariables(target.get("expr").asString());
            assertNamesExist(expression);
            assertThat(query(expression)).as(expression).isNotEmpty();
            assertThat(query(expression).get(0).get("metric").propertyNames())
                    .containsAll(
                            all("\\{\\{(\\w+)}}", target.path("legendFormat").asString("")));
        }
        assertThat(all("label_values\\((.+?, \\w+)\\)", dashboard.toString().replace("\\\"", "\"")))
                .hasSize(2)
                .allSatisfy(variable ->
                        assertNamesExist(withVariables(variable).replaceFirst("(.+), (\\w+)", "count by ($2) ($1)")));
    }

    @Test
    void eachAlertNamesMetricsAndLabelsThatExist() {
        JsonNode rules = api("rules").at("/groups/0/rules");

        assertThat(rules).isNotEmpty();
        for (JsonNode rule : rules) {
            assertNamesExist(rule.get("query").asString());
        }
    }

    @Test
    void promtoolAcceptsTheRulesAndEachOneFires() throws Exception {
        Path cases = Path.of("src/test/resources/alerts-test.yml");

        promtool("check", "rules", RULES.toString());
        promtool("test", "rules", cases.toString());
        assertThat(all("alertname: (\\w+)\\s+eval_time: \\w+\\s+exp_alerts:\\s+- ", Files.readString(cases)))
                .containsExactlyInAnyOrderElementsOf(all("alert: (\\w+)", Files.readString(RULES)));
    }

    /** Each selector, and each choice of a label's value in it, finds series that have the labels to group by. */
    private void assertNamesExist(String expression) {
        List<String> selectors = all("(\\w+\\{.*?}|\\b[a-z]+_\\w+\\b(?![({]))", expression);
        List<String> labels = all("by \\((.*?)\\)", expression).stream()
                .flatMap(list -> Stream.of(list.split(", ")))
                .toList();

        assertThat(selectors).as(expression).isNotEmpty();
        for (String selector : selectors) {
            assertThat(query(selector)).as(selector).isNotEmpty();
            assertThat(query(selector).get(0).get("metric").propertyNames())
                    .as(expression)
                    .containsAll(labels)
                    .containsAll(all("(\\w+)[=!]~?\"", selector));
            assertThat(query(selector).findValuesAsString("outcome"))
                    .containsAll(all("(?:outcome=~?\"|\\|)(\\w+)", selector));
        }
    }

    private static String withVariables(String expression) {
        return expression.replaceAll("\\$__(rate_interval|range)", "5m").replaceAll("\\$(job|policy)\\b", ".*");
    }

    private JsonNode query(String expression) {
        return api("query?query=" + URLEncoder.encode(expression, UTF_8)).get("result");
    }

    private JsonNode api(String path) {
        Http.Answer answer = prometheus.get("/api/v1/" + path);
        assertThat(answer.status()).as(answer.body()).isEqualTo(200);
        return JsonMapper.shared().readTree(answer.body()).get("data");
    }

    private static List<String> all(String regex, String text) {
        return Pattern.compile(regex)
                .matcher(text)
                .results()
                .map(match -> match.group(1))
                .toList();
    }

    private static void promtool(String... arguments) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(arguments));
        command.add(0, Programs.find("promtool").getPath());
        Process run = new ProcessBuilder(command).redirectErrorStream(true).start();
        String output = new String(run.getInputStream().readAllBytes(), UTF_8);
        assertThat(run.waitFor()).as(output).isZero();
    }
}
