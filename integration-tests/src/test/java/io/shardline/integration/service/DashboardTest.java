package io.shardline.integration.service;

import static io.shardline.integration.Deployment.PAST;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.shardline.integration.Deployment;
import io.shardline.testkit.PostgresServer;
import io.shardline.testkit.TestDatabase;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;

/** Drives the page in Chromium, and leaves screenshots in target/screenshots. */
class DashboardTest {
    private static final String MARKUP = "<img src=x>";

    private static TestDatabase shard;
    private static Deployment line;
    private static ChromeDriver browser;

    @BeforeAll
    static void start(@TempDir Path folder) {
        Optional<File> driver = onPath("chromedriver");
        Optional<File> chromium = onPath("chromium");
        assumeTrue(driver.isPresent() && chromium.isPresent(), "chromium and chromedriver are not on the PATH");
        shard = PostgresServer.shared().createDatabase();
        line = new Deployment(folder, shard);
        line.write("shardline.cron", "0 0 0 1 1 ? 2099 retain *");
        line.serve();
        line.fill(6, 200);

        ChromeOptions options = new ChromeOptions()
                .setBinary(chromium.get())
                .addArguments(
                        "--headless",
                        "--disable-gpu",
                        "--disable-quic",
                        "--no-first-run",
                        "--disable-background-networking",
                        "--disable-component-update",
                        "--disable-sync",
                        "--window-size=1400,1100");
        if (System.getProperty("user.name").equals("root")) {
            options.addArguments("--no-sandbox");
        }
        browser = new ChromeDriver(
                new ChromeDriverService.Builder()
                        .usingDriverExecutable(driver.get())
                        .build(),
                options);
    }

    @AfterAll
    static void stop() {
        if (browser != null) {
            browser.quit();
        }
        if (line != null) {
            line.close();
            shard.close();
        }
    }

    @BeforeEach
    void open() {
        browser.get(line.url + "assets/icon.svg");
        browser.executeScript("sessionStorage.clear()");
        browser.get(line.url);
    }

    @Test
    void showsNothingWithoutAGoodTokenAndNoControlsWithTheReadToken() {
        signIn("wrong");
        expect("#notice", "The token is missing or wrong");
        assertThat(browser.getPageSource()).doesNotContain("api_calls");
        signIn(Deployment.READ_TOKEN);
        expect("#schedule", "retain");
        assertThat(browser.findElements(By.className("action"))).isNotEmpty().noneMatch(WebElement::isDisplayed);
    }

    @Test
    void archivesByKeyboardAndNamesWhoBlocksTheSwap() throws Exception {
        signIn(Deployment.TOKEN);
        expect("#job", "archive");
        find("#job").sendKeys("archive");
        find("#preview").sendKeys(Keys.ENTER);
        expect("#job-result", "api_calls " + PAST.toString().replace("T00:00:00Z", " 00:00"));
        assertThat(browser.findElements(By.cssSelector("#timeline .archived"))).isEmpty();

        try (Connection reader = line.coordinator.connect()) {
            reader.setAutoCommit(false);
            reader.createStatement().execute("SET application_name = '" + MARKUP + "'; SELECT count(*) FROM api_calls");
            find("#run").sendKeys(Keys.ENTER);
            expect("#problems", MARKUP);
            assertThat(browser.findElements(By.cssSelector("main img"))).isEmpty();
            screenshot("blocked");
        }
        find("#run").sendKeys(Keys.ENTER);
        expect("#figures", "1,200 rows");
        await().until(() ->
                browser.findElements(By.cssSelector("#timeline .archived")).size() == 6);
        find("#timeline").sendKeys(Keys.HOME, Keys.ARROW_RIGHT);
        expect("#detail", "02:00 UTC · archived · 200 rows");

        find("#schedule button").sendKeys(Keys.ENTER);
        expect("#schedule", "paused");
        browser.switchTo().activeElement().sendKeys(Keys.ENTER);
        expect("#schedule", "Pause");

        assertThat(List.of("light", "dark").stream().map(scheme -> {
                    browser.executeCdpCommand(
                            "Emulation.setEmulatedMedia",
                            Map.of("features", List.of(Map.of("name", "prefers-color-scheme", "value", scheme))));
                    screenshot(scheme);
                    return find("body").getCssValue("background-color");
                }))
                .doesNotHaveDuplicates();
        assertThat(
                        browser.executeScript(
                                "return performance.getEntriesByType('resource').every(r => r.name.startsWith(location.origin))"))
                .isEqualTo(true);
    }

    @Test
    void drawsThreeYearsOfHoursWithFewShapes() {
        // Only the catalog is filled, and with expired partitions, which no job or query looks for in the store.
        line.coordinator.execute("""
                WITH files AS (
                    INSERT INTO shardline.segment (table_id, range_start, range_end, name, shape_version, row_count, bytes)
                    SELECT 1, hour, hour + '1h', 'old', 1, 1, 1
                    FROM generate_series(timestamptz '2020-01-01Z', '2022-12-31 23:00Z', '1h') hour RETURNING *)
                INSERT INTO shardline.range_partition (table_id, range_start, range_end, state, segment_id, expired_at)
                SELECT 1, range_start, range_end, 'expired', id, now() FROM files;
                ANALYZE shardline.segment, shardline.range_partition
                """);
        try {
            signIn(Deployment.TOKEN);
            await().atMost(Duration.ofSeconds(40)).ignoreExceptions().until(() -> {
                find("[data-move=all]").click();
                find("#timeline").sendKeys(Keys.HOME);
                return find("#detail").getText().startsWith("2020-01-01");
            });
            assertThat(browser.findElements(By.cssSelector("#timeline .span"))).hasSizeBetween(100, 700);
            screenshot("years");
        } finally {
            line.coordinator.execute(
                    "DELETE FROM shardline.range_partition WHERE state = 'expired'; DELETE FROM shardline.segment WHERE name = 'old'");
        }
    }

    private static void signIn(String token) {
        browser.switchTo().activeElement().sendKeys(token, Keys.ENTER);
    }

    private static WebElement find(String selector) {
        return browser.findElement(By.cssSelector(selector));
    }

    private static void expect(String selector, String text) {
        await().atMost(Duration.ofMinutes(1))
                .untilAsserted(() -> assertThat(find(selector).getText()).contains(text));
    }

    private static void screenshot(String name) {
        try {
            Files.write(
                    Files.createDirectories(Path.of("target/screenshots")).resolve(name + ".png"),
                    browser.getScreenshotAs(OutputType.BYTES));
        } catch (IOException e) {
            throw new AssertionError(e);
        }
    }

    private static Optional<File> onPath(String program) {
        return Stream.of(System.getenv("PATH").split(File.pathSeparator, -1))
                .map(folder -> new File(folder, program))
                .filter(File::canExecute)
                .findFirst();
    }
}
