package example;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.OverrideChange;
import dev.ratelimit.OverrideEntry;
import dev.ratelimit.Overrides;
import dev.ratelimit.Policy;
import dev.ratelimit.fixtures.Http;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.spring.Policies;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.springframework.boot.WebApplicationType;
import org.springframework.core.env.Environment;
import twin.Office;

/** The console, as support uses it. */
class ConsoleTest extends InBrowser {

    private static final String CONSOLE = "/actuator/ratelimit/console";

    @AutoClose
    private final Instances app = Instances.inMemory();

    private final String console = "http://127.0.0.1:" + app.http().port() + CONSOLE;

    @BeforeEach
    void startAfresh() {
        browser.get("about:blank");
        browser.executeCdpCommand("Network.clearBrowserCookies", Map.of());
        entries(app).forEach(entry -> app.bean(Overrides.class).remove(entry, "the test"));
        app.clock.advance(Duration.ofDays(62).toMillis());
    }

    @Test
    void supportFindsTheRefusedCallerAndRaisesTopsUpBansUndoesAndResets() throws IOException {
        for (int step = 0; step < 84; step++) {
            app.http().statuses(2 + step % 3 + step / 30, "/rates/latest", "Authorization: Bearer pro.globex");
            app.http().statuses(step % 4 == 0 ? 2 : 1, "/rates/latest", "Authorization: Bearer business.initech");
            app.http().statuses(step < 76 ? 0 : 24, "/rates/latest", "Authorization: Bearer free.acme");
            app.clock.advance(step < 76 ? 10_000 : 7_000);
        }
        browser.get(console);
        act("policy rates");
        awaitText("#refused li", "account acme\n92");
        assertThat(text("#busiest li")).startsWith("account acme");
        assertThat(text("#traffic .legend")).contains("535 admitted", "92 refused");

        browser.findElement(By.cssSelector("#refused button")).click();
        awaitText("[data-limit=minute] .figure", "100 of 100 used");
        assertThat(text("#caller")).contains("On the free plan", "Used up");
        screenshot("console");

        act("Raise minute");
        press("5000");
        browser.findElement(By.name("note")).sendKeys("launch week");
        screenshot("console-dialog");
        confirm();
        awaitText("[data-limit=minute] .figure", "100 of 5,000 used");
        assertThat(acme().header("X-RateLimit-Limit")).isEqualTo("5000");

        act("Top up monthly");
        press("10000");
        confirm();
        awaitText("[data-limit=monthly] .figure", "101 of 12,000 used");

        act("ban");
        confirm();
        awaitPart("#caller .notice", "Banned until");
        assertThat(acme().header("Retry-After")).isEqualTo("3600");
        awaitPart("#overrides", "Banned until");
        assertThat(text("#overrides"))
                .contains("“minute” is 5,000 per minute, until", "launch week", "10,000 extra on “monthly”");
        screenshot("console-changes");
        browser.executeScript("scrollTo(0, document.body.scrollHeight)");
        screenshot("console-end");
        browser.executeScript("scrollTo(0, 0)");

        browser.findElement(By.cssSelector("#caller [aria-label*=Banned]")).click();
        confirm();
        assertThat(acme().status()).isEqualTo(200);

        act("reset");
        confirm();
        awaitText("[data-limit=monthly] .figure", "0 of 12,000 used");
    }

    @Test
    void theKeyboardAloneBansAndUndoesAndTheFocusSurvivesARefresh() {
        acme();
        browser.get(console + "#rates");
        awaitPart("#busiest", "acme");

        tabTo("#id-0");
        assertThat(focus()).isEqualTo("id-0 solid 3px");
        press(" acme ", Keys.ENTER);
        awaitText("[data-limit=minute] .figure", "1 of 100 used");
        tabTo("[data-key=ban]");
        press(Keys.ENTER, Keys.ESCAPE);
        acme();
        refresh();
        awaitText("[data-limit=minute] .figure", "2 of 100 used");
        assertThat(hasFocus("[data-key=ban]")).isTrue();

        press(Keys.ENTER, Keys.ARROW_DOWN, Keys.TAB, "scraping", Keys.ENTER);
        awaitPart("#done", "account acme: Banned until");
        assertThat(acme().header("Retry-After")).isEqualTo("86400");
        awaitPart("#caller", "scraping");
        assertThat(hasFocus("#caller")).isTrue();

        tabTo("#caller [aria-label^=Undo]");
        press(Keys.ENTER, Keys.ENTER);
        awaitText("#done", "account acme: undone. The ban ends now.");
        assertThat(acme().status()).isEqualTo(200);
    }

    @Test
    void idsAndNotesStayTextAndAllFitsAPhone() throws IOException {
        String hostile = "<img src=x onerror=document.title=1>/../%2e;&id=a+b#" + "w".repeat(60);
        browser.executeCdpCommand(
                "Emulation.setDeviceMetricsOverride",
                Map.of("width", 390, "height", 780, "deviceScaleFactor", 1, "mobile", false));
        browser.executeCdpCommand(
                "Emulation.setEmulatedMedia",
                Map.of("features", List.of(Map.of("name", "prefers-color-scheme", "value", "dark"))));
        try {
            acme();
            browser.get(console + "#rates");
            awaitPart("#busiest", "acme");
            lookUp(hostile);
            awaitText("#caller h3", "account " + hostile);
            assertThat(text("#caller")).contains("Check the spelling", "Its plan is not known");
            act("ban");
            browser.findElement(By.name("note")).sendKeys("</bdi><script>document.title=1</script>");
            screenshot("console-phone-dialog");
            confirm();

            awaitPart("#overrides", "</bdi><script>document.title=1</script>");
            assertThat(text("#overrides")).contains(hostile);
            assertThat(browser.findElements(By.cssSelector("#page img, #page script")))
                    .isEmpty();
            assertThat(app.bean(Overrides.class).of("rates", Caller.of("account", hostile)))
                    .hasSize(1);
            assertThat(browser.executeScript("return document.documentElement.scrollWidth <= innerWidth"))
                    .isEqualTo(true);

            browser.findElement(By.cssSelector("#busiest button")).click();
            awaitText("[data-limit=minute] .figure", "1 of 100 used");
            assertThat(browser.executeScript("""
                    const box = document.querySelector("#caller h3").getBoundingClientRect();
                    return box.top >= 0 && box.bottom <= innerHeight;
                    """)).isEqualTo(true);
            screenshot("console-phone");
            browser.executeScript("document.getElementById('overrides').scrollIntoView()");
            screenshot("console-phone-end");
        } finally {
            browser.executeCdpCommand("Emulation.clearDeviceMetricsOverride", Map.of());
            browser.executeCdpCommand("Emulation.setEmulatedMedia", Map.of("features", List.of()));
        }
    }

    @Test
    void combinedKeysSlotsAndBucketsCanBeRaisedAndALongListHasPages() {
        Policy assistant = app.bean(Policies.class).get("assistant");
        app.bean(Overrides.class)
                .setAll(
                        IntStream.range(0, 12)
                                .mapToObj(i -> OverrideChange.ban(assistant, Caller.of("ip", "192.0.2." + i)))
                                .toList(),
                        "a script");
        browser.get(console + "#assistant");
        awaitPart("#overrides", "Page 1, of 12 in all");
        act("older");
        awaitPart("#overrides", "Page 2");
        assertThat(browser.findElements(By.cssSelector("#overrides li"))).hasSize(2);

        choose("kind", "another kind…");
        browser.findElement(By.id("other-kind")).sendKeys("organisation+param");
        browser.findElement(By.id("id-1")).sendKeys("Small");
        lookUp("acme");
        act("Raise tokens");
        press("50000");
        confirm();
        awaitText("[data-limit=tokens] .figure", "0 of 50,000 used");

        browser.findElement(By.id("other-kind")).clear();
        browser.findElement(By.id("other-kind")).sendKeys("organisation");
        click("look-up");
        act("Raise at-once");
        browser.findElement(By.name("unlimited")).click();
        confirm();
        awaitText("[data-limit=at-once] .figure", "No limit");
    }

    @Test
    void behindAProxyThatFailsAndHangsThePageSaysWhatItKnows() throws IOException {
        try (ReverseProxy proxy = new ReverseProxy("/internal/tools", app.http().port())) {
            acme();
            browser.get(proxy.url() + CONSOLE + "/#rates");
            awaitPart("#busiest", "acme");
            lookUp("acme");
            act("Top up monthly");
            press("500");

            proxy.failing = method -> true;
            click("confirm");
            awaitText("#dialog-problem", "The application answers with HTTP 502. Nothing was changed.");
            awaitPart("#problem", "The application answers with HTTP 502. The grey figures are from");
            assertThat(text("#state")).isEqualTo("No contact");

            proxy.failing = method -> false;
            proxy.hanging = method -> method.equals("POST");
            click("confirm");
            click("confirm");
            await().atMost(PATIENCE).until(() -> !entries(app).isEmpty());
            proxy.hanging = method -> true;
            refresh();
            awaitPart("#dialog-problem", "does not answer in time. The change was not confirmed.");
            click("cancel");
            awaitPart("#problem", "The application does not answer in time.");
            screenshot("console-hanging");

            proxy.hanging = method -> false;
            refresh();
            awaitText("[data-limit=monthly] .figure", "1 of 2,500 used");
            awaitText("#state", "Counting normally");
            assertThat(text("#problem")).isEmpty();
            browser.get("about:blank");
        }
    }

    @Test
    void whileRedisIsAwayNothingIsMadeUpAndAChangeFails() throws IOException {
        try (RedisProcess redis = RedisProcess.start();
                Instances own = Instances.asShipped(
                        "--ratelimit.store=redis",
                        "--ratelimit.redis.url=" + redis.url(),
                        "--ratelimit.redis.timeout=2s")) {
            own.http().get("/rates/latest", "Authorization: Bearer pro.acme");
            browser.get("http://127.0.0.1:" + own.http().port() + CONSOLE + "#rates");
            awaitPart("#busiest", "acme");
            lookUp("acme");
            awaitText("[data-limit=monthly] .figure", "1 of 50,000 used");

            redis.kill();
            act("ban");
            click("confirm");

            awaitText("#dialog-problem", "Redis is away, so nothing was changed. Try again later.");
            screenshot("console-outage-dialog");
            click("cancel");
            awaitText("[data-limit=monthly] .figure", "Not known");
            awaitText("#state", "Redis is away");
            assertThat(entries(own)).isEmpty();
            screenshot("console-outage");
            browser.get("about:blank");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            SERVLET  | false | /shop/manage   | --server.servlet.context-path=/shop --management.endpoints.web.base-path=/manage
            SERVLET  | true  | /actuator      | --management.server.port=0 --management.server.address=127.0.0.1 --csrf=spa
            REACTIVE | true  | /ops/actuator  | --management.server.port=0 --management.server.address=127.0.0.1 --management.server.base-path=/ops
            REACTIVE | false | /shop/actuator | --spring.webflux.base-path=/shop
            """)
    void aSignedInOperatorCanActWithCsrfProtectionOn(
            WebApplicationType stack, boolean proxied, String base, String settings) throws IOException {
        try (Instances office = office(stack, settings);
                ReverseProxy proxy = new ReverseProxy("", managementPort(office))) {
            signIn((proxied ? proxy.url() : "http://127.0.0.1:" + managementPort(office)) + base
                    + "/ratelimit/console");
            lookUp("bob");
            act("ban");
            confirm();

            awaitPart("#overrides", "By ann");
            assertThat(browser.manage().getCookieNamed("XSRF-TOKEN") != null).isEqualTo(settings.contains("spa"));
            assertThat(entries(office)).extracting(OverrideEntry::by).containsExactly("ann");
            assertThat(fetch("DELETE", "user/bob?remove=ban"))
                    .as("without the token")
                    .isEqualTo("403");

            browser.findElement(By.cssSelector("#overrides [aria-label^=Undo]")).click();
            confirm();
            assertThat(entries(office)).isEmpty();

            browser.executeCdpCommand("Network.clearBrowserCookies", Map.of());
            refresh();
            awaitPart("#problem", "You are signed out.");
            browser.get("about:blank");
        }
    }

    /** The other site has the same host name, so the browser sends it the operator's cookies. */
    @Test
    void noOtherSiteCanActOrFrameEvenWithOpenCorsAndNoCsrfProtection() throws IOException {
        try (Instances office = office(WebApplicationType.SERVLET, "--csrf=off");
                ReverseProxy otherSite = new ReverseProxy("", app.http().port())) {
            for (String host : List.of("ops.test", "127.0.0.1")) {
                String endpoint = "http://" + host + ":" + office.http().port() + "/actuator/ratelimit";
                signIn(endpoint + "/console");
                browser.get(otherSite.url().replace("ops.test", host) + "/");

                assertThat(fetch("GET", endpoint))
                        .as("the operator's session is used")
                        .isEqualTo("200");
                assertThat(List.of(
                                fetch("GET", endpoint + "/session"),
                                fetch("POST", endpoint + "/api/user/bob"),
                                fetch("DELETE", endpoint + "/api/user/bob"),
                                fetch("DELETE", endpoint + "/published")))
                        .containsOnly("403");
                browser.executeAsyncScript("""
                        const frame = Object.assign(document.createElement("iframe"), { src: arguments[0], onload: arguments[1] });
                        document.body.append(frame);
                        """, endpoint + "/console");
                assertThat(browser.switchTo().frame(0).findElements(By.id("page")))
                        .isEmpty();
                browser.switchTo().defaultContent();
            }
            assertThat(entries(office)).isEmpty();
        }
    }

    @Test
    void readOnlyIsShownAndOffersNoChange() throws IOException {
        try (Instances office =
                office(WebApplicationType.SERVLET, "--management.endpoints.access.max-permitted=read-only")) {
            office.bean(Overrides.class)
                    .set(OverrideChange.ban(office.bean(Policies.class).get("api"), Caller.of("user", "bob")), "carl");
            signIn("http://127.0.0.1:" + office.http().port() + CONSOLE);
            lookUp("bob");

            awaitPart("#caller", "Banned until undone");
            assertThat(text("#state")).contains("Read-only");

            assertThat(browser.findElements(By.cssSelector("main button:not(.link)")))
                    .extracting(org.openqa.selenium.WebElement::getText)
                    .containsExactly("Look up", "Close");
            screenshot("console-read-only");

            // Two policies with the same top callers.
            fetch("GET", "/api/orders");
            refresh();
            awaitPart("#busiest", "user ann");
            act("policy second");
            awaitPart("#limits", "Bans by ip for 60 minutes when responses of 401 or 429 reach 100 per 10 minutes.");
            browser.findElement(By.cssSelector("#busiest button")).click();
            awaitText("[data-limit=hour] .figure", "1 of 100 used");
            browser.get("about:blank");
        }
    }

    private Http.Answer acme() {
        return app.http().get("/rates/latest", "Authorization: Bearer free.acme");
    }

    private static List<OverrideEntry> entries(Instances instances) {
        return instances.bean(Overrides.class).list(entry -> true, null, 100).entries();
    }

    private static Instances office(WebApplicationType stack, String settings) {
        return Instances.of(Office.class, stack, ("--spring.config.name=office " + settings).split(" "));
    }

    private static int managementPort(Instances office) {
        return office.bean(Environment.class)
                .getProperty(
                        "local.management.port", Integer.class, office.http().port());
    }

    private void signIn(String url) {
        browser.get(url);
        browser.findElement(By.name("username")).sendKeys("ann", Keys.TAB, "secret", Keys.ENTER);
        awaitPart("#state", "Signed in as ann");
    }

    private String fetch(String method, String url) {
        return (String) browser.executeAsyncScript("""
                const [method, url, done] = arguments;
                const body = method === "POST" ? '{"ban":true}' : undefined;
                fetch(new URL(url, new URL("api/", location)), { method, body, credentials: "include", headers: { "Content-Type": "application/json" } })
                    .then((response) => done(`${response.status}`), (error) => done(`${error}`));
                """, method, url);
    }

    private void lookUp(String id) {
        browser.findElement(By.id("id-0")).sendKeys(id, Keys.ENTER);
    }

    /** Clicks a button, which a refresh may be replacing. */
    private void act(String key) {
        await().atMost(PATIENCE)
                .ignoreExceptions()
                .untilAsserted(() -> browser.findElement(By.cssSelector("[data-key='" + key + "']"))
                        .click());
    }

    private void confirm() {
        click("confirm");
        await().atMost(PATIENCE)
                .until(() -> !browser.findElement(By.id("dialog")).isDisplayed()
                        || !text("#dialog-problem").isEmpty());
        assertThat(text("#dialog-problem")).isEmpty();
    }

    /** As when the operator comes back to the tab. */
    private void refresh() {
        browser.executeScript("document.dispatchEvent(new Event('visibilitychange'))");
    }

    private void tabTo(String selector) {
        for (int presses = 0; presses < 30 && !hasFocus(selector); presses++) {
            press(Keys.TAB);
        }
        assertThat(hasFocus(selector)).as(selector).isTrue();
    }

    private boolean hasFocus(String selector) {
        return (Boolean) browser.executeScript("return document.activeElement.matches(arguments[0])", selector);
    }

    private void awaitPart(String selector, String expected) {
        await().atMost(PATIENCE).untilAsserted(() -> assertThat(text(selector)).contains(expected));
    }
}
