import { expect, type Page } from "@playwright/test";
import { confirmTyped, enterDemo, expectAccessible, go, openTable, test } from "./support/browser";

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
    await openTable(page, "public.payments");
    await page.getByRole("button", { name: "Tune its partitions" }).click();
    await dialog.getByLabel("Add a setting").selectOption(SETTING);
    await dialog.getByRole("textbox", { name: SETTING }).fill("0.02");
    await expect(dialog.getByLabel("SQL to run")).toContainText(
      /payments_americas.*payments_asia.*payments_europe.*0.02/s,
    );
  };
  const expectSettingOfAsia = async (text: string) => {
    await openTable(page, "public.payments_asia");
    await page.getByRole("tab", { name: "Settings" }).click();
    await expect(page.getByRole("textbox", { name: SETTING })).toHaveValue(text);
  };
  await enterDemo(page);
  await tune();
  await expectAccessible(page);
  await dialog.getByRole("button", { name: "Apply" }).click();
  await expect(dialog).toContainText("3 of 3 tables changed");
  await dialog.getByRole("button", { name: "Done" }).click();
  await expectSettingOfAsia("0.02");

  await go(page, "Jobs");
  await page.getByRole("tab", { name: "Audit" }).click();
  await page.getByLabel("Search the audit trail").fill("payments_");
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
  await dialog.getByLabel("Name").fill("<b>payments</b>");
  await dialog.getByLabel("Only report drift").check();
  await dialog.getByRole("button", { name: "Save the policy" }).click();
  await go(page, "Jobs");
  await page.getByRole("tab", { name: "Policies" }).click();
  await expect(page.getByRole("article", { name: "<b>payments</b>" })).toContainText("3 of 3 tables drifted");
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
