package example;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.ratelimit.Caller;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.Http;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.spring.Policies;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;

/** The example's own pages. */
class BrowserTest extends InBrowser {

    @AutoClose
    private final Instances app = Instances.inMemory();

    private final String origin = "http://127.0.0.1:" + app.http().port();

    /** All windows, days and months of the tests before have ended. */
    @BeforeEach
    void moveOn() {
        browser.get("about:blank");
        app.clock.advance(Duration.ofDays(62).toMillis());
    }

    @Test
    void aBurstDrainsTheBudgetWhichThenRefills() throws IOException {
        browser.get(origin);
        awaitText("#budget-write output", "20 of 20 left");

        browser.findElement(By.id("one")).click();
        awaitText("#tally", "1 × 201");
        awaitText("#budget-write output", "19 of 20 left");
        awaitIdle();
        browser.findElement(By.id("burst")).click();
        awaitText("#tally", "19 × 201, 6 × 429");
        awaitText("#budget-write output", "0 of 20 left");

        browser.findElement(By.cssSelector("#marks .refused")).click();
        assertThat(text("#headers")).contains("ratelimit-resource: write", "retry-after: 1");
        assertThat(text("#body")).contains("Retry after 1 second.");
        screenshot("burst");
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
        assertThat(text("#month"))
                .contains("restarts on "
                        + LocalDate.ofInstant(app.clock.instant(), ZoneOffset.UTC)
                                .plusMonths(1)
                                .withDayOfMonth(1));
        browser.navigate().refresh();
        awaitText("#plan", "The account initech is on the free plan.");
        assertThat(value("token")).isEqualTo("free.initech");
        screenshot("dashboard");
        app.clock.advance(60_000);
        awaitText("#budget-minute output", "100 of 100 left");
        awaitText("#budget-month output", "1,906 of 2,000 left");
    }

    @Test
    void anAnswerStreamsWhileTheTokensAndTheSlotsMove() throws IOException {
        browser.get(origin + "/?api=assistant");
        awaitText("#budget-tokens output", "10,000 of 10,000 left");
        browser.executeScript("""
                window.seen = new Set();
                new MutationObserver(() => seen.add(["tokens", "at-once"]
                    .map((name) => document.querySelector(`#budget-${name} output`).innerText).join()))
                    .observe(document.getElementById("budgets"), { childList: true });
                """);

        click("one");
        await().atMost(PATIENCE).until(() -> text("#body").length() > 300);
        screenshot("playground");
        awaitIdle();

        assertThat(browser.executeScript("return [...seen].join('|')"))
                .asString()
                .contains("8,000 of 10,000 left,2 of 3 left");
        assertThat(text("#body")).startsWith("A bucket fills").endsWith("Used 155 tokens.");
        awaitText("#budget-tokens output", "9,845 of 10,000 left");
        awaitText("#budget-at-once output", "3 of 3 left");

        click("burst");
        awaitText("#tally", "3 × 200, 3 × 429");
        click("stop");
        awaitText("#budget-at-once output", "3 of 3 left");

        choose("caller", "sk.scale.globex.web");
        choose("route", "POST /assistant/chat (into overage)");
        click("one");
        awaitText("#budget-monthly output", "0 of 50,000,000 left, 1,155 over");
        awaitText("#budget-key output", "no limit");
    }

    @Test
    void backBringsAConsistentForm() {
        browser.get(origin);
        choose("api", "rates");
        browser.findElement(By.linkText("Account dashboard")).click();
        browser.navigate().back();
        awaitText("#budget-minute small", "100 per minute");
        browser.navigate().refresh();

        assertThat(Stream.of("api", "route", "caller", "count").map(this::value))
                .containsExactly("rates", "GET /rates/latest?base=EUR", "free.acme", "110");
        click("burst");
        awaitText("#tally", "100 × 200, 10 × 429");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            rates    | pro.acme | 1,000 × 200, 50 × 429
            programs | pk.shop  | 600 × 200, 250 × 429
            """)
    void theSuggestedBurstFitsTheCaller(String api, String caller, String tally) {
        browser.get(origin + "/?api=" + api + "&caller=" + caller);

        click("burst");

        awaitText("#tally", tally);
    }

    @Test
    void aBurstIsSentInParallelAndCanBeStopped() {
        browser.get(origin + "/?api=assistant&caller=sk.scale.globex.web");
        browser.findElement(By.id("count")).sendKeys("00", Keys.ENTER);
        awaitText("#budget-at-once output", "16 of 20 left");

        click("stop");

        awaitText("#outcome", "Stopped.");
        awaitText("#budget-at-once output", "20 of 20 left");
    }

    @Test
    void theKeyboardSendsABurstAndOpensAnyResponse() throws IOException {
        browser.get(origin + "/?api=booking&caller=key.sakura.web");
        browser.findElement(By.id("caller")).sendKeys(Keys.TAB);
        press(Keys.ENTER);
        awaitText("#tally", "1 × 201");
        awaitIdle();
        assertThat(focus()).isEqualTo("one solid 3px");

        press(Keys.TAB, Keys.ENTER);
        awaitText("#tally", "19 × 201, 6 × 429");
        awaitIdle();
        assertThat(focus()).isEqualTo("count solid 3px");

        press(Keys.TAB, Keys.TAB, Keys.TAB, Keys.ARROW_RIGHT);
        awaitText("#request", "Response 1, to POST /booking/reservations as key.sakura.web");
        assertThat(text("#status")).isEqualTo("HTTP 201");
        screenshot("keyboard");

        choose("caller", "key.luigi.phone");
        assertThat(text("#responses")).contains("Nothing sent yet.").doesNotContain("HTTP", "sakura");
    }

    @Test
    void theThirtyFirstUnknownTokenStandsOutAlsoOnAPhone() throws IOException {
        browser.executeCdpCommand(
                "Emulation.setDeviceMetricsOverride",
                Map.of("width", 390, "height", 664, "deviceScaleFactor", 1, "mobile", false));
        try {
            browser.get(origin + "/?api=ordering&caller=unknown");
            awaitText("#budget-failed-authentications output", "30 of 30 left");

            click("burst");

            awaitText("#summary", "30 × 401, 10 × 429 The first 429 was response 31.");
            awaitText("#budget-failed-authentications output", "0 of 30 left");
            assertThat(Stream.of(30, 31)
                            .map(nth -> browser.findElement(By.cssSelector("#marks :nth-child(" + nth + ")"))
                                    .getCssValue("color")))
                    .doesNotHaveDuplicates();
            screenshot("phone");
            assertThat(browser.executeScript("""
                    return ["burst", "tally", "marks", "status"].map((id) => document.getElementById(id).getBoundingClientRect())
                        .every((box) => box.top >= 0 && box.bottom <= innerHeight);
                    """)).isEqualTo(true);
            choose("api", "assistant");
            awaitText("#budget-at-once output", "3 of 3 left");
            assertThat(browser.executeScript("return document.documentElement.scrollWidth <= innerWidth"))
                    .isEqualTo(true);
        } finally {
            browser.executeCdpCommand("Emulation.clearDeviceMetricsOverride", Map.of());
        }
    }

    @Test
    void bothPagesTellWhenRedisIsAwayAndWhenTheApplicationIs() throws IOException {
        try (RedisProcess redis = RedisProcess.start()) {
            try (Instances own = Instances.asShipped(
                    "--ratelimit.store=redis",
                    "--ratelimit.redis.url=" + redis.url(),
                    "--ratelimit.redis.timeout=2s")) {
                String home = "http://127.0.0.1:" + own.http().port();
                browser.get(home + "/rates/dashboard");
                awaitText("#budget-month output", "2,000 of 2,000 left");

                redis.kill();
                awaitText("#budget-month output", "not known");
                awaitText("#budget-minute output", "not known");
                assertThat(text("#problem")).startsWith("Redis is away");

                browser.get(home + "/?api=assistant");
                awaitText("#budget-tokens output", "not known");
                click("burst");
                awaitText("#tally", "3 × 200, 3 × 429");
                assertThat(text("#problem")).startsWith("Redis is away");
                screenshot("outage");

                redis.launch();
                awaitIdle();
                awaitText("#budget-at-once output", "3 of 3 left");
                awaitText("#budget-monthly output", "999,535 of 1,000,000 left");
                awaitText("#problem", "");
            }
            click("one");

            awaitText("#tally", "The application cannot be reached. Is it running?");
            awaitText("#problem", "The application cannot be reached. Is it running?");
            assertThat(text("main")).doesNotContain("HTTP", " left");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"/", "/rates/dashboard"})
    void aPageNamesTheRealCauseOnceAndDropsItsFigures(String page) throws IOException {
        AtomicReference<String> state = new AtomicReference<>("well");
        AtomicInteger failures = new AtomicInteger();
        HttpServer front = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        front.createContext("/", exchange -> {
            if (state.get().equals("well")) {
                relay(exchange);
            } else if (state.get().equals("overloaded")) {
                failures.incrementAndGet();
                exchange.sendResponseHeaders(503, -1);
                exchange.close();
            }
        });
        front.start();
        try {
            browser.get("http://127.0.0.1:" + front.getAddress().getPort() + page);
            await().atMost(PATIENCE).until(() -> text("main").contains(" left"));

            state.set("paused");
            awaitText("#problem", "The application does not answer in time.");
            assertThat(text("main")).doesNotContain(" left");

            state.set("overloaded");
            awaitText("#problem", "The application answers with HTTP 503.");
            browser.executeScript("window.alerted = document.getElementById('problem').firstChild");
            int before = failures.get();
            await().atMost(PATIENCE).until(() -> failures.get() > before + 1);
            assertThat(browser.executeScript("return alerted.isConnected")).isEqualTo(true);
        } finally {
            browser.get("about:blank");
            front.stop(0);
        }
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

    private void relay(HttpExchange exchange) throws IOException {
        String token = exchange.getRequestHeaders().getFirst("Authorization");
        Http.Answer answer = app.http()
                .get(exchange.getRequestURI().toString(), token == null ? "Accept: */*" : "Authorization: " + token);
        exchange.getResponseHeaders().add("Content-Type", answer.header("Content-Type"));
        exchange.sendResponseHeaders(answer.status(), 0);
        exchange.getResponseBody().write(answer.body().getBytes(UTF_8));
        exchange.close();
    }

    private void awaitIdle() {
        await().atMost(PATIENCE)
                .until(() -> "false".equals(browser.findElement(By.id("burst")).getDomAttribute("aria-disabled")));
    }

    private void enterToken(String token) {
        browser.findElement(By.id("token")).clear();
        browser.findElement(By.id("token")).sendKeys(token, Keys.ENTER);
    }
}
