package example;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.sun.net.httpserver.HttpServer;
import dev.ratelimit.Caller;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.spring.Policies;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;

/** The pages in headless Chromium. Screenshots go to {@code target/screenshots}. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class BrowserTest {

    @AutoClose
    private final Instances app = Instances.inMemory();

    @AutoClose("quit")
    private final ChromeDriver browser = openBrowser();

    private final String origin = "http://127.0.0.1:" + app.http().port();

    @Test
    void aBurstDrainsTheBudgetWhichThenRefills() throws IOException {
        browser.get(origin);
        awaitText("#budget-write output", "20 of 20 left");

        browser.findElement(By.id("one")).click();
        awaitText("#tally", "1 × 201");
        awaitText("#budget-write output", "19 of 20 left");
        await().until(() -> browser.findElement(By.id("burst")).isEnabled());
        browser.findElement(By.id("burst")).click();
        awaitText("#tally", "19 × 201, 6 × 429");
        awaitText("#budget-write output", "0 of 20 left");

        assertThat(text("#headers")).contains("ratelimit-resource: write", "retry-after: 1");
        assertThat(text("#body")).contains("Retry after 1 second.");
        screenshot("playground");
        app.clock.advance(7_000);
        awaitText("#budget-write output", "7 of 20 left");

        browser.findElement(By.cssSelector("#api option:last-child")).click();
        awaitText("#budget-bucket output", "5 of 5 left");
        browser.findElement(By.id("burst")).click();
        awaitText("#tally", "5 × 200, 3 × 429");
    }

    @Test
    void theDashboardShowsTheMinuteAndTheMonthAndSpendsNothing() throws IOException {
        app.http().statuses(30, "/rates/latest", "Authorization: Bearer pro.initech");
        app.clock.advance(60_000);
        app.http().statuses(64, "/rates/latest", "Authorization: Bearer pro.initech");
        browser.get(origin + "/rates/dashboard");

        enterToken("<b>é");
        awaitText("#problem", "That token is not valid. Try free.acme or pro.acme.");
        enterToken("free.initech");

        awaitText("#budget-minute output", "36 of 100 left");
        awaitText("#budget-month output", "1,906 of 2,000 left");
        assertThat(text("#month")).contains("restarts on 2027-02-01");
        screenshot("dashboard");
        app.clock.advance(60_000);
        awaitText("#budget-minute output", "100 of 100 left");
        awaitText("#budget-month output", "1,906 of 2,000 left");
    }

    @Test
    void aPageOnAnotherOriginCanReadAPublicKeysRefusal() throws IOException {
        app.bean(RateLimiter.class)
                .tryAcquire(
                        app.bean(Policies.class).get("programs"),
                        Caller.of("public-key", "pk.far").withPlan("public-key"),
                        599);
        HttpServer shop = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        shop.createContext("/", exchange -> {
            exchange.sendResponseHeaders(200, 0);
            exchange.close();
        });
        shop.start();
        try {
            browser.get("http://127.0.0.1:" + shop.getAddress().getPort());

            assertThat(fetch("/programs/offers")).startsWith("200 [{");
            assertThat(fetch("/programs/offers")).startsWith("429 {").contains("Too Many Requests");
            assertThat(fetch("/programs/search")).startsWith("429 {");
            assertThat(fetch("/booking/reservations")).startsWith("TypeError");
        } finally {
            shop.stop(0);
        }
    }

    private String fetch(String path) {
        return (String) browser.executeAsyncScript("""
                const [url, done] = arguments;
                fetch(url, { headers: { "X-Public-Key": "pk.far" } })
                    .then(async (response) => done(`${response.status} ${await response.text()}`), (error) => done(`${error}`));
                """, origin + path);
    }

    private void enterToken(String token) {
        browser.findElement(By.id("token")).clear();
        browser.findElement(By.id("token")).sendKeys(token, Keys.ENTER);
    }

    /** In one step, since the page replaces its budgets twice a second. */
    private String text(String selector) {
        return (String) browser.executeScript("return document.querySelector(arguments[0])?.innerText", selector);
    }

    private void awaitText(String selector, String expected) {
        await().atMost(Duration.ofSeconds(30))
                .untilAsserted(() -> assertThat(text(selector)).isEqualTo(expected));
    }

    private void screenshot(String name) throws IOException {
        Files.write(
                Files.createDirectories(Path.of("target", "screenshots")).resolve(name + ".png"),
                browser.getScreenshotAs(OutputType.BYTES));
    }

    private static ChromeDriver openBrowser() {
        ChromeOptions options = new ChromeOptions()
                .setBinary(onPath("chromium", "chromium-browser", "google-chrome"))
                .addArguments(
                        "--headless",
                        "--disable-gpu",
                        "--disable-quic",
                        "--no-first-run",
                        "--disable-background-networking",
                        "--disable-component-update",
                        "--disable-sync",
                        "--disable-dev-shm-usage",
                        "--window-size=1100,850",
                        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        if (System.getProperty("user.name").equals("root")) {
            options.addArguments("--no-sandbox");
        }
        return new ChromeDriver(
                new ChromeDriverService.Builder()
                        .usingDriverExecutable(onPath("chromedriver"))
                        .build(),
                options);
    }

    private static File onPath(String... names) {
        return Stream.of(names)
                .flatMap(name -> Pattern.compile(File.pathSeparator)
                        .splitAsStream(System.getenv("PATH"))
                        .map(folder -> new File(folder, name)))
                .filter(File::canExecute)
                .findFirst()
                .orElseThrow(
                        () -> new IllegalStateException(names[0] + " is not on the PATH; scripts/test installs it"));
    }
}
