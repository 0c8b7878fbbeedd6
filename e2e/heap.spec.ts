import { expect } from "@playwright/test";
import { enterDemo, expectAccessible, openTable, test } from "./support/browser";

test("a table with no index is vacuumed by workers, each with its own blocks @long", async ({ page }) => {
  await enterDemo(page);
  await openTable(page, "public.sessions");
  await expect(page.getByText(/Its heap gets up to \d workers?\./)).toBeVisible();

  await page.getByRole("button", { name: "Vacuum", exact: true }).click();
  const sql = page.getByLabel("SQL to run");
  await page.getByLabel("Workers on the heap too").uncheck();
  await expect(sql).toContainText("SET pgvac.parallel_heap = off;");
  await page.getByLabel("Workers on the heap too").check();
  await page.getByLabel("Parallel workers").fill("2");
  await page.getByRole("button", { name: "More options" }).click();
  await page.getByLabel("DISABLE_PAGE_SKIPPING").check();
  await page.getByLabel("If the table is locked").selectOption("queue");
  await expect(sql).toContainText(/parallel_heap = on;[\s\S]*DISABLE_PAGE_SKIPPING, PARALLEL 2, VERBOSE\)/);
  await page.getByRole("button", { name: "Start vacuum" }).click();

  const card = page.getByRole("article", { name: "VACUUM of public.sessions" });
  await expect(card.getByRole("listitem").filter({ hasText: /scanning heap\s*[1-9]\d* blocks/ })).toHaveCount(3);
  await expectAccessible(page);
  await expect(page.getByText("Succeeded").first()).toBeVisible({ timeout: 120_000 });
  await expect(page.getByLabel("VERBOSE output")).toContainText("heap pages of worker 2:");
});
