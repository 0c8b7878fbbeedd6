import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect } from "@playwright/test";
import { enterDemo, expectAccessible, openTable, test } from "./support/browser";
import { demoSql } from "./support/pgvac";

test("a DBA sees when a vacuum will end and why it is slow, then replays and compares it", async ({ page }) => {
  const owner = demoSql("SELECT datdba::regrole FROM pg_database WHERE datname = 'shop'");
  demoSql(`CREATE TABLE replayed WITH (autovacuum_enabled = false) AS SELECT generate_series(1, 20000) AS id;
    CREATE INDEX ON replayed (id); ANALYZE replayed; ALTER TABLE replayed OWNER TO ${owner}`);
  await enterDemo(page);
  const runs = page.url().replace("/live", "/runs");
  const rows = page.getByRole("table", { name: "Runs" }).getByRole("link", { name: /replayed/ });

  await test.step("a prediction before it starts, and an estimate while it runs", async () => {
    await page.request.post(`/api/v1${new URL(runs).pathname.replace("/runs", "/refresh")}`, {
      headers: { "X-Requested-With": "tests" },
    });
    await openTable(page, "public.replayed");
    await page.getByRole("button", { name: "Vacuum", exact: true }).click();
    await page.getByLabel("vacuum_cost_delay (ms)").fill("100");
    await page.getByLabel("vacuum_cost_limit").fill("1");
    await expect(page.getByRole("dialog")).toContainText(/take about \d+ (s|min)/);
    await page.getByRole("button", { name: "Start vacuum", exact: true }).click();
    const card = page.getByRole("article", { name: "VACUUM of public.replayed" });
    await expect(card.getByRole("group", { name: "Estimate" })).toContainText(/About .* left.* to .*% done/);
    await expect(card).toContainText(/\d+% of the time went to sleeping for the cost-based delay\. Speed it up/);
    await card.getByRole("button", { name: "Speed up" }).click();
    await page.getByLabel("No cost-based delay").check();
    await page.getByRole("button", { name: "Apply" }).click();
    await expect(card).toContainText("Succeeded");
    demoSql("VACUUM replayed");
  });

  await test.step("the timeline is searched, exported and zoomed", async () => {
    await page.goto(runs);
    await page.getByRole("searchbox").fill("public.replayed");
    await expect(page.getByText("2 ended vacuums match.")).toBeVisible();
    await expect(rows).toHaveCount(2);
    await page.getByRole("button", { name: "Export" }).click();
    const download = page.waitForEvent("download");
    await page.getByRole("menuitem", { name: "CSV" }).click();
    expect(readFileSync(await (await download).path(), "utf8").match(/,replayed,/g)).toHaveLength(2);

    const chart = page.getByRole("img", { name: /^Vacuums ended/ });
    await chart.dragTo(chart, { sourcePosition: { x: 80, y: 40 }, targetPosition: { x: 130, y: 40 }, steps: 4 });
    await expect(page).toHaveURL(/from=.*to=/);
    await expect(page.getByText("0 ended vacuums match.")).toBeVisible();
    await page.goBack();
  });

  await test.step("the slow run is replayed, and set beside the fast one", async () => {
    await rows.last().click();
    await expect(page.getByText(/of the time went to sleeping/)).toBeVisible();
    await page.getByRole("slider").press("ArrowLeft");
    await expect(page.getByText(/pgvac estimated \d+% done and about .* left/)).toBeVisible();
    await expect(page).toHaveURL(/at=/);
    await expectAccessible(page);
    await page.getByRole("button", { name: "Compare" }).click();
    await page.getByRole("menuitem").click();
    await expect(page.getByText(/The later run was .* as fast/)).toBeVisible();
    await expect(page.getByRole("table", { name: "Differences" })).toContainText("Cost-based delay");
    await expectAccessible(page);
  });

  await test.step("the table's history has both runs", async () => {
    await openTable(page, "public.replayed");
    await page.getByRole("tab", { name: "History" }).click();
    await expect(page.getByRole("img", { name: /^Dead rows/ })).toBeVisible();
    await expectAccessible(page);
    await page.getByRole("link", { name: "See the runs in this period" }).click();
    await expect(rows).toHaveCount(2);
  });
});

test("the server's own log is uploaded, twice", async ({ page }) => {
  demoSql("ALTER SYSTEM SET log_autovacuum_min_duration = 0");
  demoSql("SELECT pg_reload_conf()");
  const log = () => readFileSync(`${demoSql("SHOW data_directory")}/../server.log`);
  // Only the entry of a finished vacuum has this line.
  await expect.poll(() => log().includes("tuples: "), { timeout: 120_000 }).toBe(true);
  await enterDemo(page);
  await page.getByRole("link", { name: "Runs", exact: true }).click();
  await page.getByRole("button", { name: "Import logs" }).click();
  const dialog = page.getByRole("dialog");
  const buffer = log();
  await page.locator("input[type=file]").setInputFiles([
    { name: "server.log", mimeType: "text/plain", buffer },
    { name: "server.log.gz", mimeType: "application/gzip", buffer: gzipSync(buffer) },
    { name: "server.zip", mimeType: "application/zip", buffer: Buffer.from("PK\x03\x04 and so on") },
  ]);
  await dialog.getByRole("button", { name: "Import", exact: true }).click();
  await expect(dialog).toContainText(/merged with runs that pgvac already had.*lines: \d+ imported before\./);
  await expect(dialog).toContainText(/server\.zip The zip file cannot be read/);
  await expectAccessible(page);

  await dialog.getByRole("button", { name: "Remove server.log" }).click();
  await dialog.getByRole("button", { name: "Delete the runs of server.log" }).click();
  await expect(page.getByText(/The import was removed/)).toBeVisible();
  await expect(dialog.getByRole("button", { name: "Remove server.log" })).toHaveCount(0);
});
