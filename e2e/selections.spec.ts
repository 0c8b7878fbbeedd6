import { expect } from "@playwright/test";
import { confirmTyped, enterDemo, expectAccessible, go, openTable, test } from "./support/browser";
import { createAsOwner, demoSql } from "./support/pgvac";

const THRESHOLD = "autovacuum_vacuum_threshold";
const SCALE = "autovacuum_vacuum_scale_factor";

test.afterEach(
  () => void demoSql('SET client_min_messages = warning; DROP SCHEMA IF EXISTS audit, "Audit", other CASCADE'),
);

test("Tune many changes the list, and no table that appears after the preview", { tag: "@long" }, async ({ page }) => {
  const dialog = page.getByRole("dialog");
  const tunedTables = () =>
    demoSql(`SELECT string_agg(oid::regclass::text, ' ' ORDER BY oid) FROM pg_class
             WHERE '${THRESHOLD}=4321' = ANY (reloptions) OR '${SCALE}=0.4321' = ANY (reloptions)`);
  const addSetting = async (name: string, value: string) => {
    await dialog.getByLabel("Add a setting").selectOption(name);
    await dialog.getByRole("textbox", { name }).fill(value);
    await expect(dialog.getByLabel("SQL to run")).toContainText(value);
  };
  createAsOwner(`CREATE SCHEMA audit; CREATE SCHEMA "Audit"; CREATE SCHEMA other;
    CREATE TABLE audit.log (n int); CREATE TABLE "Audit"."Log" (n int); CREATE TABLE other.log (n int);
    CREATE MATERIALIZED VIEW audit.totals AS SELECT 1 AS n`);
  await enterDemo(page);
  await go(page, "Tables");
  await page.getByRole("button", { name: "Refresh" }).click();
  await page.getByLabel("Search tables").fill("audit.");
  await expect(page.getByRole("table", { name: "Tables" }).getByRole("row")).toHaveCount(4);
  await page.getByLabel("Kind").selectOption("table");
  await expect(page.getByRole("table", { name: "Tables" }).getByRole("row")).toHaveCount(3);
  await page.getByRole("button", { name: "Tune many" }).click();
  await addSetting(THRESHOLD, "4321");
  await expect(dialog.getByText("2 tables to change.", { exact: true })).toBeVisible();
  await expectAccessible(page);
  await dialog.getByRole("button", { name: "Apply" }).click();
  await dialog.getByRole("button", { name: "Done" }).click();
  expect(tunedTables()).toBe('audit.log "Audit"."Log"');

  await go(page, "Tables");
  await page.getByRole("button", { name: "Tune many" }).click();
  await dialog.getByLabel("Schema").fill("other");
  await addSetting(SCALE, "0.4321");
  // The table appears, and pgvac reads it, while the request is on its way.
  await page.route("**/batches", async (route) => {
    createAsOwner("CREATE TABLE other.late (n int)");
    const headers = await route.request().allHeaders();
    const refresh = route.request().url().replace("batches", "refresh");
    await expect(await page.request.post(refresh, { headers, data: {} })).toBeOK();
    await route.continue();
  });
  await dialog.getByRole("button", { name: "Apply" }).click();
  await dialog.getByRole("button", { name: "Done" }).click();
  expect(tunedTables()).toBe('audit.log "Audit"."Log" other.log');
});

test("a field that was typed in and cleared is not sent", async ({ page }) => {
  createAsOwner("CREATE SCHEMA other; CREATE TABLE other.notes (n int)");
  await enterDemo(page);
  await go(page, "Tables");
  await page.getByRole("button", { name: "Refresh" }).click();
  await page.getByLabel("Search tables").fill("other.notes");
  await page.getByRole("link", { name: /notes/ }).click();
  await page.getByRole("tab", { name: "Settings" }).click();
  await page.getByRole("textbox", { name: THRESHOLD }).fill("5");
  await page.getByRole("textbox", { name: THRESHOLD }).fill("");
  await page.getByRole("textbox", { name: SCALE }).fill("0.5");
  demoSql(`ALTER TABLE other.notes SET (${THRESHOLD} = 77)`);
  await page.getByRole("button", { name: "Review" }).click();
  await expect(page.getByLabel("SQL to run")).toBeVisible();
  expect(await page.getByLabel("SQL to run").innerText()).toBe(`ALTER TABLE "other"."notes" SET (${SCALE} = '0.5');`);
  await page.getByRole("button", { name: "Apply" }).click();
  await expect(page.getByRole("textbox", { name: THRESHOLD })).toHaveValue("77");
});

test("VACUUM FULL is confirmed again when its table gains a child", { tag: "@long" }, async ({ page }) => {
  const dialog = page.getByRole("dialog");
  const child = (n: number) => `CREATE TABLE other.day_${n} () INHERITS (other.days); ANALYZE other.day_${n};`;
  createAsOwner(
    `CREATE SCHEMA other; CREATE TABLE other.days (n int); ANALYZE other.days; ${[1, 2, 3, 4, 5].map(child).join("")}`,
  );
  await enterDemo(page);
  await go(page, "Tables");
  await page.getByRole("button", { name: "Refresh" }).click();
  await page.getByLabel("Search tables").fill("other.days");
  await expect(page.getByRole("link", { name: /days/ })).toBeVisible();
  await openTable(page, "other.days");
  await page.getByRole("button", { name: "Vacuum", exact: true }).click();
  await dialog.getByRole("button", { name: "More options" }).click();
  await dialog.getByRole("checkbox", { name: "FULL" }).check();
  await expect(dialog).toContainText("It rewrites the 5 child tables of other.days");
  await dialog.getByLabel("Type VACUUM FULL to confirm").fill("VACUUM FULL");
  createAsOwner(child(6));
  await dialog.getByRole("button", { name: "Start VACUUM FULL" }).click();
  await expect(dialog).toContainText(/It rewrites the 6 child tables.*No job was started/s);
  await dialog.getByText("All 6 child tables").click();
  await expect(dialog.getByRole("group", { name: "Child tables" })).toContainText("other.day_6");
  await expectAccessible(page);
  await confirmTyped(page, "Start VACUUM FULL");
  await expect(page.getByText("Succeeded").first()).toBeVisible();
});
