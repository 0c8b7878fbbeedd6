import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { expect } from "@playwright/test";
import { createFirstAdmin, expectAccessible, go, test } from "./support/browser";
import { demoDsn, demoSql, Pgvac } from "./support/pgvac";

const SETTING = "vacuum_freeze_min_age";

test("a temporary value shows its expiry, and is undone or kept where it stands", { tag: "@long" }, async ({
  page,
}) => {
  // The test starts its own console on the demo's server, since the demo's roles may not run ALTER SYSTEM.
  const dataDir = mkdtempSync(`${tmpdir()}/pgvac-e2e-`);
  const app = new Pgvac("serve", "--port", "0", "--data-dir", dataDir, "--allow-actions", demoDsn());
  const dialog = page.getByRole("dialog");
  const setForAnHour = async (): Promise<void> => {
    const field = page.getByRole("textbox", { name: SETTING });
    // Typing the value that the field still shows would be no edit.
    await expect(field).toHaveValue("");
    await field.fill("40000000");
    await page.getByRole("button", { name: "Review" }).click();
    await dialog.getByRole("combobox").selectOption("1");
    await dialog.getByRole("button", { name: "Apply" }).click();
    await expect(page.getByText(/Will be reset in (5\d min|1 h)\. Set by ada\./)).toBeVisible();
  };
  try {
    await createFirstAdmin(page, app);
    await go(page, "Server");

    await setForAnHour();
    await expectAccessible(page);
    await page.getByRole("button", { name: `Undo the change to ${SETTING}` }).click();
    await expect(dialog.getByLabel("SQL to run")).toContainText(`ALTER SYSTEM RESET ${SETTING};`);
    await dialog.getByRole("button", { name: "Undo" }).click();
    await expect(page.getByText("Temporary", { exact: true })).toBeHidden();
    expect(demoSql(`SHOW ${SETTING}`)).toBe("50000000");

    await setForAnHour();
    await page.getByRole("button", { name: `Keep the change to ${SETTING}` }).click();
    await expect(page.getByText("Temporary", { exact: true })).toBeHidden();
    expect(demoSql(`SHOW ${SETTING}`)).toBe("40000000");
  } finally {
    await app.stop();
    rmSync(dataDir, { recursive: true });
    demoSql(`ALTER SYSTEM RESET ${SETTING}`);
    demoSql("SELECT pg_reload_conf()");
  }
});
