// Follows docs/tour.md word for word. `make screenshots` runs it to make that page's pictures.
import { expect, type Page } from "@playwright/test";
import { confirmTyped, enterDemo, go, openTable, test } from "./support/browser";

const SETTING = "autovacuum_vacuum_scale_factor";

test.use({ viewport: { width: 1280, height: 760 } });

async function picture(page: Page, name: string): Promise<void> {
  const folder = process.env.PGVAC_PICTURES;
  await expect(page.getByRole("status", { name: "Loading" })).toHaveCount(0);
  await expect(page.locator(".mantine-Notification-root")).toHaveCount(0);
  if (folder) await page.screenshot({ path: `${folder}/${name}.png`, animations: "disabled" });
}

test("a newcomer can follow the tour", { tag: "@long" }, async ({ page }) => {
  test.setTimeout(600_000);
  const dialog = page.getByRole("dialog");
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  const busyWorker = page.getByRole("listitem", { name: "Worker 2" }).filter({ hasText: /[2-7]\d%/ });

  await test.step("Watch a vacuum", async () => {
    await enterDemo(page);
    await expect(page.getByRole("table", { name: "Ended vacuums" })).toBeVisible();
    await expect(busyWorker.first()).toBeVisible();
    await picture(page, "live");
    await expect(button("Speed up").first()).toBeVisible();
  });

  await test.step("Change a table's threshold", async () => {
    await go(page, "Tables");
    await page.getByRole("searchbox").fill("orders");
    await go(page, "public.orders");
    await page.getByRole("tab", { name: "Settings" }).click();
    await page.getByRole("textbox", { name: SETTING }).fill("0.5");
    await button("Review").click();
    await expect(dialog.getByLabel("SQL to run")).toContainText(SETTING);
    await picture(page, "change");
    await button("Apply").click();
    await page.getByRole("tab", { name: "Changes" }).click();
    await button("Undo").first().click();
    await expect(dialog.getByLabel("SQL to run")).toContainText("RESET");
    await dialog.getByRole("button", { name: "Undo" }).click();
    await expect(dialog).toBeHidden();
  });

  await test.step("Run a parallel vacuum", async () => {
    await button("Vacuum").click();
    await page.getByLabel("Parallel workers").fill("2");
    await expect(dialog.getByLabel("SQL to run")).toContainText("PARALLEL 2");
    await button("Start vacuum").click();
    await expect(page.getByRole("heading", { name: "VACUUM public.orders", level: 1 })).toBeVisible();
    await expect(busyWorker).toBeVisible({ timeout: 90_000 });
    await picture(page, "job");
    await expect(page.getByLabel("VERBOSE output")).toContainText("finished vacuuming", { timeout: 120_000 });
  });

  await test.step("Find out why dead rows stay", async () => {
    await go(page, "Overview");
    await button("Hold back the xmin horizon").click();
    const finding = page.getByRole("article", { name: /forgotten report/ });
    await expect(finding).toContainText("80,000", { timeout: 60_000 });
    await finding.scrollIntoViewIfNeeded();
    await picture(page, "finding");
    await finding.getByRole("button", { name: "End the session" }).click();
    await confirmTyped(page, "End the session");
    await expect(finding).toBeHidden();
    await openTable(page, "public.queue");
    await expect(page.getByRole("group", { name: "Dead rows" }).getByText("0", { exact: true })).toBeVisible();
    await go(page, "Overview");
    await button("Stop: Hold back the xmin horizon").click();
  });

  await test.step("Look back", async () => {
    await go(page, "Runs");
    await expect(page.getByRole("table", { name: "Runs" }).getByRole("link").first()).toBeVisible();
    await picture(page, "runs");
    await go(page, "Jobs");
    await page.getByRole("tab", { name: "Audit" }).click();
    await expect(page.getByRole("table", { name: "Changes" })).toContainText(SETTING);
  });
});
