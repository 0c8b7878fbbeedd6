import { expect, type Page } from "@playwright/test";
import { confirmTyped, enterDemo, expectAccessible, go, openTable, test } from "./support/browser";
import { createAsOwner, demoSql } from "./support/pgvac";

const SETTING = "autovacuum_vacuum_scale_factor";

async function startScenario(page: Page, name: string): Promise<void> {
  await go(page, "Overview");
  await page.getByRole("button", { name, exact: true }).click();
  await expect(page.getByRole("button", { name: `Stop: ${name}` })).toBeVisible();
}

async function stopScenario(page: Page, name: string): Promise<void> {
  await go(page, "Overview");
  await page.getByRole("button", { name: `Stop: ${name}` }).click();
  await expect(page.getByRole("button", { name, exact: true })).toBeVisible();
}

test("a partition set is tuned and undone, then kept by a policy and given a window", async ({ page }) => {
  const dialog = page.getByRole("dialog");
  const tune = async () => {
    await openTable(page, "billing.refunds");
    await page.getByRole("button", { name: "Tune its partitions" }).click();
    await dialog.getByLabel("Add a setting").selectOption(SETTING);
    await dialog.getByRole("textbox", { name: SETTING }).fill("0.02");
    await expect(dialog.getByLabel("SQL to run")).toContainText(
      /refunds_americas.*refunds_asia.*refunds_europe.*0.02/s,
    );
  };
  const expectSettingOfAsia = async (text: string) => {
    await openTable(page, "billing.refunds_asia");
    await page.getByRole("tab", { name: "Settings" }).click();
    await expect(page.getByRole("textbox", { name: SETTING })).toHaveValue(text);
  };
  // The partitions stay empty. On the demo's own, an autovacuum could hold the lock that a change needs.
  const partitions = ["americas", "asia", "europe"].map(
    (region) => `CREATE TABLE billing.refunds_${region} PARTITION OF billing.refunds FOR VALUES IN ('${region}')`,
  );
  createAsOwner(`CREATE SCHEMA billing; CREATE TABLE billing.refunds (region text) PARTITION BY LIST (region);
    ${partitions.join("; ")}`);
  await enterDemo(page);
  await go(page, "Tables");
  await page.getByRole("button", { name: "Refresh" }).click();
  await page.getByLabel("Search tables").fill("billing.");
  await expect(page.getByRole("link", { name: "billing.refunds_europe" })).toBeVisible();
  await tune();
  await expectAccessible(page);
  await dialog.getByRole("button", { name: "Apply" }).click();
  await expect(dialog).toContainText("3 of 3 tables changed");
  await dialog.getByRole("button", { name: "Done" }).click();
  await expectSettingOfAsia("0.02");

  await go(page, "Jobs");
  await page.getByRole("tab", { name: "Audit" }).click();
  await page.getByLabel("Search the audit trail").fill("refunds_");
  await expect(page.getByRole("table", { name: "Changes" }).getByRole("row")).toHaveCount(4);
  await page.getByRole("button", { name: "Details" }).first().click();
  await expect(dialog.getByRole("table", { name: "Before and after" })).toBeVisible();
  await page.keyboard.press("Escape");
  await expectAccessible(page);
  await page.getByRole("button", { name: "Undo all" }).click();
  await expect(dialog.getByLabel("SQL to run")).toContainText(`RESET (${SETTING})`);
  await dialog.getByRole("button", { name: "Undo" }).click();
  await expect(dialog).toContainText("3 of 3 tables undone");
  await dialog.getByRole("button", { name: "Done" }).click();
  await expectSettingOfAsia("");

  await tune();
  await dialog.getByLabel("Keep it in force").check();
  await dialog.getByLabel("Name").fill("<b>refunds</b>");
  await dialog.getByLabel("Only report drift").check();
  await dialog.getByRole("button", { name: "Save the policy" }).click();
  await go(page, "Jobs");
  await page.getByRole("tab", { name: "Policies" }).click();
  await expect(page.getByRole("article", { name: "<b>refunds</b>" })).toContainText("3 of 3 tables drifted");
  await expectAccessible(page);

  await page.getByRole("tab", { name: "Windows" }).click();
  await page.getByRole("button", { name: "New window" }).click();
  await dialog.getByLabel("Name", { exact: true }).fill("nightly");
  await dialog.getByLabel("Table name").fill("daily_*");
  await dialog.getByLabel("Opens (cron)").fill("0 3 29 2 *");
  await expect(dialog).toContainText(/next opens Feb 29.*would work on no table/);
  await expectAccessible(page);
  await dialog.getByRole("button", { name: "Save" }).click();
  await page.getByRole("button", { name: "Open now" }).click();
  await dialog.getByRole("button", { name: "Open now" }).click();
  await expect(page.getByRole("list", { name: "Reports of nightly" })).toContainText("No table needed it.");
  demoSql("SET client_min_messages = warning; DROP SCHEMA billing CASCADE");
});

test("ending the session that holds back the xmin horizon lets vacuum remove the dead rows", { tag: "@long" }, async ({
  page,
}) => {
  await enterDemo(page);
  await startScenario(page, "Hold back the xmin horizon");
  await openTable(page, "public.queue");
  const deadRows = page.getByRole("group", { name: "Dead rows" });
  await expect(deadRows).toContainText("80,000");
  await go(page, "Overview");
  const finding = page.getByRole("article", { name: /forgotten report\) holds back vacuum/ });
  await finding.getByRole("button", { name: "End the session" }).click();
  await expect(page.getByRole("dialog")).toContainText(
    /SELECT count.*pg_terminate_backend.*The transaction has written nothing/s,
  );
  await expectAccessible(page);
  await confirmTyped(page, "End the session");
  await expect(finding).toBeHidden();
  await openTable(page, "public.queue");
  await expect(deadRows.getByText("0", { exact: true })).toBeVisible();
  await stopScenario(page, "Hold back the xmin horizon");
});

test("DDL that is stuck behind an anti-wraparound vacuum is cancelled", async ({ page }) => {
  await enterDemo(page);
  await startScenario(page, "DDL behind an anti-wraparound vacuum");
  await go(page, "Blockers");
  const chain = page.getByRole("list", { name: "Lock chain" });
  await expect(chain).toContainText(/Anti-wraparound vacuum.*Cancel this.*ALTER TABLE.*SELECT cents/);
  await chain.locator("..").getByRole("button", { name: "Cancel the statement" }).click();
  await expect(page.getByRole("dialog").getByLabel("Its query")).toContainText("ALTER TABLE ledger");
  await confirmTyped(page, "Cancel the statement");
  await expect(chain).toBeHidden();
  await go(page, "Live");
  await expect(page.getByRole("article", { name: /public.ledger/ })).toBeVisible();
  await stopScenario(page, "DDL behind an anti-wraparound vacuum");
});
