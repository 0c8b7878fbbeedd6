import { expect } from "@playwright/test";
import { enterDemo, expectAccessible, go, test } from "./support/browser";

test("a step of the tuning plan is applied and undone", { tag: "@long" }, async ({ page }) => {
  await enterDemo(page);
  await go(page, "Overview");
  await page.getByRole("button", { name: "Bulk delete", exact: true }).click();
  await expect(page.getByRole("article", { name: /too rarely on public.archive/ })).toBeVisible();

  await go(page, "Tuning");
  await expect(page.getByRole("group", { name: "Vacuum public.archive more often" })).toContainText("0.9 → 0.05");
  await expectAccessible(page);

  // The demo's other steps would speed up the vacuums that other tests watch.
  await go(page, "Overview");
  await page
    .getByRole("article", { name: /too rarely on public.archive/ })
    .getByRole("button", { name: "Review the fix" })
    .click();
  const dialog = page.getByRole("dialog");
  await expect(dialog.getByLabel("SQL to run")).toContainText('ALTER TABLE "public"."archive" SET');
  await expectAccessible(page);
  await dialog.getByRole("button", { name: "Apply", exact: true }).click();
  await expect(page.getByRole("article", { name: /too rarely on public.archive/ })).toHaveCount(0);

  await go(page, "Tuning");
  await page.getByRole("button", { name: "Undo" }).click();
  await expect(dialog.getByLabel("SQL to run")).toContainText("autovacuum_vacuum_scale_factor = '0.9'");
  await dialog.getByRole("button", { name: "Undo" }).click();
  await expect(page.getByText("Undone", { exact: true })).toBeVisible();
  await expectAccessible(page);

  await go(page, "Overview");
  await page.getByRole("button", { name: "Stop: Bulk delete" }).click();
});
