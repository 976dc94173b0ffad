package example;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.TestInstance;
import org.openqa.selenium.By;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.interactions.Actions;

/** Tests in headless Chromium, where names under {@code .test} lead to loopback. Screenshots go to {@code target/screenshots}. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class InBrowser {

    static final Duration PATIENCE = Duration.ofSeconds(60);

    @AutoClose("quit")
    final ChromeDriver browser = openBrowser();

    void click(String id) {
        browser.findElement(By.id(id)).click();
    }

    void choose(String id, String option) {
        browser.findElement(By.xpath("//select[@id='" + id + "']/option[.='" + option + "']"))
                .click();
    }

    void press(CharSequence... keys) {
        new Actions(browser).sendKeys(keys).perform();
    }

    String value(String id) {
        return browser.findElement(By.id(id)).getDomProperty("value");
    }

    /** The element that has the focus, and its ring. */
    String focus() {
        WebElement focused = browser.switchTo().activeElement();
        return String.join(
                " ",
                focused.getDomAttribute("id"),
                focused.getCssValue("outline-style"),
                focused.getCssValue("outline-width"));
    }

    /** In one step, since the pages replace their parts as they refresh. */
    String text(String selector) {
        return (String) browser.executeScript("return document.querySelector(arguments[0])?.innerText", selector);
    }

    void awaitText(String selector, String expected) {
        await().atMost(PATIENCE).untilAsserted(() -> assertThat(text(selector)).isEqualTo(expected));
    }

    void screenshot(String name) throws IOException {
        Files.write(
                Files.createDirectories(Path.of("target", "screenshots")).resolve(name + ".png"),
                browser.getScreenshotAs(OutputType.BYTES));
    }

    private static ChromeDriver openBrowser() {
        ChromeOptions options = new ChromeOptions()
                .setBinary(Programs.find("chromium", "chromium-browser", "google-chrome"))
                .addArguments(
                        "--headless",
                        "--disable-gpu",
                        "--disable-quic",
                        "--no-first-run",
                        "--disable-background-networking",
                        "--disable-component-update",
                        "--disable-sync",
                        "--disable-dev-shm-usage",
                        "--window-size=1100,960",
                        "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        if (System.getProperty("user.name").equals("root")) {
            options.addArguments("--no-sandbox");
        }
        return new ChromeDriver(
                new ChromeDriverService.Builder()
                        .usingDriverExecutable(Programs.find("chromedriver"))
                        .build(),
                options);
    }
}
