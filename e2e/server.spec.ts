import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { expect } from "@playwright/test";
import { createFirstAdmin, expectAccessible, openTable, test } from "./support/browser";
import { demoDsn, demoSql, describeBinaries, Pgvac } from "./support/pgvac";

const SETTING = "autovacuum_max_parallel_workers";

test("an admin creates the extension, changes the workers, and reads how to revert to stock", async ({ page }) => {
  // The demo's roles are not superusers, so the test starts its own console on the demo's server.
  demoSql("DROP EXTENSION pgvac");
  const dataDir = mkdtempSync(`${tmpdir()}/pgvac-e2e-`);
  const app = new Pgvac("serve", "--port", "0", "--data-dir", dataDir, "--allow-actions", demoDsn());
  const dialog = page.getByRole("dialog");
  try {
    await createFirstAdmin(page, app);

    await test.step("the extension brings in a run that was too short to be sampled", async () => {
      demoSql("VACUUM pg_am");
      await page.getByRole("link", { name: "Runs", exact: true }).click();
      await page.getByRole("button", { name: "Create the extension" }).click();
      await expect(dialog.getByLabel("SQL to run")).toHaveText("CREATE EXTENSION pgvac;");
      await dialog.getByRole("button", { name: "Create", exact: true }).click();
      await expect(page.getByRole("row", { name: /pg_catalog.pg_am .*Succeeded/ }).first()).toBeVisible();
      await expect(page.getByRole("button", { name: "Create the extension" })).toBeHidden();
      await expectAccessible(page);
    });

    await test.step("the setting moves the prediction, and is undone", async () => {
      await page.getByRole("link", { name: "Server", exact: true }).click();
      await page.getByRole("textbox", { name: SETTING }).fill("3");
      await page.getByRole("button", { name: "Review" }).click();
      await expect(dialog.getByLabel("SQL to run")).toContainText(`ALTER SYSTEM SET ${SETTING} = '3';`);
      await dialog.getByRole("button", { name: "Apply" }).click();
      await expect(dialog).toBeHidden();
      await openTable(page, "public.orders");
      await expect(page.getByText("Autovacuum would use 3 workers on its indexes.")).toBeVisible();
      await page.getByRole("link", { name: "Jobs", exact: true }).click();
      await page.getByRole("tab", { name: "Audit" }).click();
      await page.getByRole("button", { name: "Undo" }).click();
      await expect(dialog.getByLabel("SQL to run")).toContainText(`${SETTING} = '2';`);
      await dialog.getByRole("button", { name: "Undo" }).click();
      await expect(page.getByText("Undone", { exact: true })).toBeVisible();
    });

    await test.step("the check before a swap names what other binaries lack", async () => {
      await page.getByRole("link", { name: "Server", exact: true }).click();
      const check = async (text: string): Promise<void> => {
        const file = { name: "new.json", mimeType: "application/json", buffer: Buffer.from(text) };
        await page.locator("input[type=file]").setInputFiles(file);
        await page.getByRole("button", { name: "Check the swap" }).click();
      };
      await check("{}");
      await expect(page.getByText("That is not a description of binaries")).toBeVisible();
      await check(describeBinaries("patched"));
      // The demo keeps pg_repack outside the server's own folders.
      await expect(page.getByText("pgvac found nothing, but could not check everything.")).toBeVisible();
      await expect(page.getByText("Extension pg_repack was not checked")).toBeVisible();
      await check(describeBinaries("stock"));
      await expect(page.getByText(`The new binaries do not know ${SETTING}`)).toBeVisible();
      await expect(page.getByText("1 thing would break.")).toBeVisible();
      await expectAccessible(page);
    });

    await test.step("the steps for reverting to stock have their SQL", async () => {
      await page.getByRole("link", { name: "Server", exact: true }).click();
      await page.getByRole("button", { name: "Check now" }).click();
      await expect(page.getByLabel(/SQL of step/)).toContainText([/RESET/, /REVOKE/, /DROP EXTENSION pgvac/]);
      await expectAccessible(page);
    });
  } finally {
    await app.stop();
    rmSync(dataDir, { recursive: true });
    demoSql("CREATE EXTENSION IF NOT EXISTS pgvac");
  }
});
