import { expect } from "@playwright/test";
import { enterDemo, openTable, test } from "./support/browser";

const SETTING = "autovacuum_vacuum_scale_factor";

test("a DBA watches workers, changes a setting, and runs a parallel vacuum", async ({ page, context }) => {
  await test.step("real vacuums are drawn worker by worker", async () => {
    await enterDemo(page);
    await expect(page.getByRole("listitem", { name: "Worker 2" }).filter({ hasText: /\d+%/ }).first()).toBeVisible();
  });

  await test.step("an autovacuum setting is changed, after its SQL was shown", async () => {
    await page.getByRole("link", { name: "Tables", exact: true }).click();
    await page.getByRole("searchbox").fill("orders");
    await page.getByRole("link", { name: "public.orders", exact: true }).click();
    await page.getByRole("tab", { name: "Settings" }).click();
    await page.getByRole("textbox", { name: SETTING }).fill("0.5");
    await page.getByRole("button", { name: "Review" }).click();
    await expect(page.getByLabel("SQL to run")).toHaveText(`ALTER TABLE "public"."orders" SET (${SETTING} = '0.5');`);
    await page.getByRole("button", { name: "Apply" }).click();
    await expect(page.getByRole("dialog")).toBeHidden();
    await page.getByRole("tab", { name: "Overview" }).click();
    // Half of about 200,000 rows, where the default gave a fifth.
    await expect(page.getByRole("group", { name: "Dead rows" })).toContainText(/Vacuum starts above (9\d|10\d),\d{3}/);
  });

  await test.step("VACUUM (PARALLEL 2) is started", async () => {
    await page.getByRole("button", { name: "Vacuum", exact: true }).click();
    await page.getByLabel("Parallel workers").fill("2");
    await page.getByRole("button", { name: "More options" }).click();
    await page.getByLabel("INDEX_CLEANUP", { exact: true }).selectOption("on");
    await expect(page.getByLabel("SQL to run")).toContainText("VACUUM (PARALLEL 2, INDEX_CLEANUP ON");
    await page.getByRole("button", { name: "Start vacuum" }).click();
    await expect(page.getByRole("heading", { name: "VACUUM public.orders", level: 1 })).toBeVisible();
  });

  await test.step("each process takes its own indexes", async () => {
    const card = page.getByRole("article", { name: "VACUUM of public.orders" });
    await expect(async () => {
      const lanes = await card.getByRole("listitem", { name: /Leader|Worker/ }).allInnerTexts();
      const working = lanes.map((lane) => lane.match(/(orders_\w+)\s+\d+%/)?.[1]);
      expect(new Set(working.filter(Boolean)).size).toBe(3);
    }).toPass({ intervals: [100], timeout: 90_000 });
    await expect(card).toContainText("2 requested, 2 planned, 2 launched");
  });

  await test.step("the job outlives its tab, and keeps its output", async () => {
    const link = page.url();
    await page.goto("about:blank");
    const later = await context.newPage();
    await later.goto(link);
    await expect(later.getByText("Succeeded").first()).toBeVisible({ timeout: 120_000 });
    await expect(later.getByLabel("VERBOSE output")).toContainText("launched 2 parallel vacuum workers");

    await openTable(later, "public.orders");
    await later.getByRole("tab", { name: "Changes" }).click();
    await later.getByRole("button", { name: "Undo" }).first().click();
    await expect(later.getByLabel("SQL to run")).toContainText(`RESET (${SETTING})`);
    await later.getByRole("dialog").getByRole("button", { name: "Undo" }).click();
    await expect(later.getByText("The change was undone.")).toBeVisible();
  });
});
