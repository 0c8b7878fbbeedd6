import { expect } from "@playwright/test";
import { enterDemo, expectAccessible, openTable, test } from "./support/browser";

const LOOKS = [
  { colorScheme: "light", viewport: { width: 1440, height: 900 } },
  { colorScheme: "dark", viewport: { width: 390, height: 844 } },
] as const;

for (const look of LOOKS) {
  test.describe(`${look.colorScheme}, ${look.viewport.width} px`, {
    tag: look.colorScheme === "dark" ? "@long" : [],
  }, () => {
    test.use(look);

    test("every screen is accessible and fits", async ({ page }) => {
      await page.goto("/");
      await expectAccessible(page);
      await enterDemo(page);
      const server = page.url().replace("/live", "");
      await expect(page.getByRole("listitem", { name: "Worker 1" }).first()).toBeVisible();
      await expectAccessible(page);

      await openTable(page, "public.documents");
      await expectAccessible(page);
      await page.getByRole("tab", { name: "History" }).click();
      await expectAccessible(page);
      await page.getByRole("tab", { name: "Settings" }).click();
      await page.getByRole("textbox", { name: "fillfactor" }).fill("5");
      await expect(page.getByText("Enter a whole number from 10 to 100.")).toBeVisible();
      await expect(page.getByRole("button", { name: "Review" })).toBeDisabled();
      await expectAccessible(page);

      page.once("dialog", (unapplied) => unapplied.accept());
      await openTable(page, "public.shipments");
      await page.getByRole("button", { name: "Vacuum", exact: true }).click();
      await page.getByLabel("maintenance_work_mem (MB)").fill("1 gig");
      await expect(page.getByText("Enter a value from")).toBeVisible();
      await expect(page.getByRole("button", { name: "Start vacuum" })).toBeDisabled();
      await page.getByLabel("maintenance_work_mem (MB)").fill("16");
      await expect(page.getByLabel("SQL to run")).toContainText("maintenance_work_mem = '16MB'");
      await page.getByRole("button", { name: "More options" }).click();
      await page.getByRole("checkbox", { name: "FULL" }).check();
      await expect(page.getByLabel("SQL to run")).toContainText("FULL");
      await expect(page.getByRole("button", { name: "Start VACUUM FULL" })).toBeDisabled();
      await page.getByLabel("Type VACUUM FULL to confirm").fill("VACUUM FULL");
      await expect(page.getByRole("button", { name: "Start VACUUM FULL" })).toBeEnabled();
      await expectAccessible(page);

      await page.getByRole("checkbox", { name: "FULL" }).uncheck();
      await page.getByLabel("vacuum_cost_delay (ms)").fill("100");
      await page.getByRole("button", { name: "Start vacuum", exact: true }).click();
      await page.getByRole("button", { name: "Cancel job" }).click();
      await page.getByRole("button", { name: "Stop the job" }).click();
      await expect(page.getByText("Cancelled by demo.").first()).toBeVisible();
      await expectAccessible(page);

      for (const path of [
        ...[
          "overview",
          "tables",
          "runs",
          "replication",
          "jobs",
          "jobs?tab=changes",
          "wraparound/emergency",
          "settings",
        ].map((screen) => `${server}/${screen}`),
        "/",
        "/settings",
        "/manual/tour",
        "/manual/measurements",
      ]) {
        await page.goto(path);
        await expect(page.getByRole("heading", { level: 1 })).toBeVisible();
        await expectAccessible(page);
      }
      await page.goto(`${server}/runs?longer=1`);
      await page.getByRole("table", { name: "Runs" }).getByRole("link").first().click();
      await expect(page.getByRole("slider")).toBeVisible();
      await expectAccessible(page);
    });
  });
}

test("a link restores the view", async ({ page }) => {
  await enterDemo(page);
  await page.getByRole("link", { name: "Tables", exact: true }).click();
  await page.getByRole("searchbox").fill("payments_");
  await expect(page).toHaveURL(/search=payments_/);
  await page.getByRole("button", { name: "Table", exact: true }).click();
  await page.reload();
  await expect(page.getByRole("searchbox")).toHaveValue("payments_");
  await expect(page.getByRole("table").getByRole("link")).toHaveText([/americas/, /asia/, /europe/]);

  await page.getByRole("checkbox", { name: "Select this page" }).check();
  await page.getByRole("button", { name: "Vacuum 3 tables" }).click();
  await expect(page.getByLabel("SQL to run")).toContainText(/americas.*asia.*europe/s);
});

test("a screen opens its place in the manual, which needs no sign-in", async ({ page, context }) => {
  await enterDemo(page);
  await page.getByRole("link", { name: "Jobs", exact: true }).click();
  await page.getByRole("tab", { name: "Policies" }).click();
  const address = await page.getByRole("link", { name: "This screen in the manual" }).getAttribute("href");
  await context.clearCookies();
  await page.goto(address ?? "");
  await expect(page.getByRole("heading", { name: "Policies" })).toBeInViewport();
  await page.getByRole("link", { name: "Contents" }).click();
  await page.getByRole("link", { name: "the ten-minute tour" }).click();
  await expect(page.getByRole("article").getByRole("img").first()).toHaveJSProperty("naturalWidth", 1280);
});

test("the API's documentation works with no network", async ({ page }) => {
  await page.goto("/docs");
  await page.getByText("List Servers").hover();
  // Swagger UI draws a long list only as far as it has been scrolled.
  await expect(async () => {
    await page.mouse.wheel(0, 600);
    await expect(page.getByText("/api/v1/jobs/{job_id}/cancel")).toBeVisible({ timeout: 500 });
  }).toPass({ intervals: [0], timeout: 45_000 });
});
