import { expect } from "@playwright/test";
import { enterDemo, expectAccessible, openTable, test } from "./support/browser";
import { demoSql } from "./support/pgvac";

test("a DBA speeds up a throttled parallel autovacuum and sees it end", async ({ page }) => {
  await enterDemo(page);
  const card = page.getByRole("article", { name: "autovacuum of public.invoices" });
  const dialog = page.getByRole("dialog");

  await test.step("the vacuum is slowed down so that it would outlast the test", async () => {
    // A click could come too late for a run this short, so SQL slows one down early in its index pass.
    const slowDownSql = `SELECT pgvac.set_vacuum_cost(pid, 50, 1) FROM pg_stat_progress_vacuum
      WHERE datname = 'shop' AND started_by = 'autovacuum' AND indexes_total = 5 AND indexes_processed = 0
        AND phase = 'vacuuming indexes'`;
    await expect.poll(() => demoSql(slowDownSql), { timeout: 150_000, intervals: [250] }).toBe("t");
    await expect(card).toContainText("cost delay 50 ms, cost limit 1");
    await card.getByRole("button", { name: "Slow down" }).click();
    await expect(dialog.getByLabel("SQL to run")).toContainText("100.0::float8, 1::int");
    await dialog.getByRole("button", { name: "Apply" }).click();
    await expect(card).toContainText(/Asleep (9\d|100)% of the time \(cost delay 100 ms, cost limit 1, set by hand\)/);
    await expect(card).toContainText("2 planned, 2 launched");
  });

  await test.step("with no delay it ends, and the run history says so", async () => {
    const runUrl = await card.getByRole("link", { name: "Details" }).getAttribute("href");
    await card.getByRole("button", { name: "Speed up" }).click();
    await dialog.getByLabel("No cost-based delay").check();
    await expect(dialog.getByLabel("SQL to run")).toContainText("0.0::float8");
    await expectAccessible(page);
    await dialog.getByRole("button", { name: "Apply" }).click();
    await expect(card).toContainText("Ended", { timeout: 20_000 });

    await page.getByRole("table", { name: "Ended vacuums" }).locator(`a[href="${runUrl}"]`).click();
    const run = page.getByRole("main");
    await expect(run.getByRole("heading", { name: "public.invoices", level: 1 })).toBeVisible();
    await expect(run).toContainText("Succeeded");
    await expect(run).toContainText("Its speed was changed by hand, and it ended with no cost-based delay");
    await expect(run.getByRole("listitem", { name: /Leader|Worker/ })).toHaveCount(3);
    await expectAccessible(page);
  });

  await test.step("both changes are in the audit trail", async () => {
    await openTable(page, "public.invoices");
    await expect(page.getByText("Autovacuum would use 2 workers on its indexes.")).toBeVisible();
    await page.getByRole("tab", { name: "Changes" }).click();
    const rows = page.getByRole("table", { name: "Changes" }).getByRole("row", { name: /Give the vacuum/ });
    await expect(rows.first()).toContainText(/cost delay of 0 ms.*By demo.*Applied/);
    await expect(rows.nth(1)).toContainText("cost delay of 100 ms");
  });
});
