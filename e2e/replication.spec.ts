import { expect } from "@playwright/test";
import { enterDemo, expectAccessible, go, test } from "./support/browser";

test("a backlog is seen, explained, given more workers, and applied", async ({ page }) => {
  await enterDemo(page);
  await go(page, "Replication");
  const subscription = page.getByRole("article", { name: "Subscription warehouse" });
  await expect(page.getByText("Replication is keeping up.")).toBeVisible();
  await expect(subscription.getByRole("listitem")).toHaveCount(3);

  await go(page, "Overview");
  await page.getByRole("button", { name: "Replication backlog", exact: true }).click();
  await page
    .getByRole("article", { name: "Subscription warehouse scans public.readings for every change" })
    .getByRole("link", { name: "See replication" })
    .click({ timeout: 90_000 });
  await expect(page.getByText(/Subscription warehouse is .* MB behind/)).toBeVisible();
  await expect(subscription.getByRole("listitem", { name: "Worker 2" })).toContainText(/of 100/);

  await page.getByLabel("Apply workers for each subscription").selectOption("3");
  await expect(page.getByLabel("SQL to run")).toContainText(/max_apply_workers.* = '3'/);
  await page.getByRole("button", { name: "Apply", exact: true }).click();
  await expect(subscription.getByRole("listitem", { name: "Worker 3" })).toBeVisible();
  await expectAccessible(page);

  await page.getByRole("article", { name: "Replication slot warehouse" }).getByRole("link", { name: /XIDs/ }).click();
  await expect(page.getByRole("article", { name: /slot warehouse/i })).toBeVisible();

  await go(page, "Overview");
  await page.getByRole("button", { name: "Stop: Replication backlog" }).click();
  await go(page, "Replication");
  await expect(page.getByText("Replication is keeping up.")).toBeVisible();
  await expect(subscription.getByRole("table")).toContainText(
    /public.alarms: A column that exists only on the subscriber/,
  );
  await expectAccessible(page);
});
