import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { expect } from "@playwright/test";
import { confirmTyped, createFirstAdmin, expectAccessible, go, test } from "./support/browser";
import { bindir, Pgvac, Program } from "./support/pgvac";

test("a cluster that refuses new XIDs is brought back to accepting writes", { tag: "@long" }, async ({ page }) => {
  const server = new Program("python", ["-m", "tests.support.stopped"]);
  const dsn = await server.printed(/'(host=.*)'/);
  // This write stands for the application. The repair itself uses only the browser.
  const write = () =>
    spawnSync(`${bindir("stock")}/psql`, ["-X", `${dsn} dbname=app`, "-c", "INSERT INTO t VALUES (2)"]);
  const dataDir = mkdtempSync(`${tmpdir()}/pgvac-e2e-`);
  const app = new Pgvac("serve", "--port", "0", "--data-dir", dataDir, "--allow-actions", dsn);
  try {
    expect(write().stderr.toString()).toContain("not accepting commands");
    await createFirstAdmin(page, app);
    await go(page, "Overview");
    await page.getByRole("link", { name: "Open the emergency plan" }).click();
    await expect(page.getByText("The server refuses new transaction IDs.")).toBeVisible();
    await expect(page.getByRole("group", { name: "Time to wraparound" })).toContainText("frozenNone");
    await expectAccessible(page);

    await page.getByRole("button", { name: "Drop the slot" }).click();
    await confirmTyped(page, "Drop the slot");
    await expect(page.getByText("Nothing holds back the xmin horizon far enough to prevent freezing.")).toBeVisible();
    await page.getByRole("button", { name: "Review the vacuums" }).click();
    await expect(page.getByLabel("SQL to run")).toContainText("VACUUM (INDEX_CLEANUP OFF, TRUNCATE false");
    await expect(page.getByRole("dialog")).toContainText("It succeeds only when the server's age has fallen.");
    await page.getByRole("button", { name: "Start freezing" }).click();
    await expect(page.getByText("There is no emergency.")).toBeVisible({ timeout: 150_000 });
    await expect(page.getByRole("link", { name: "1 succeeded", exact: true })).toBeVisible();
    await expect(page.getByText(/The XID age fell from 2,144,483,6\d\d to /)).toBeVisible();
    expect(write().status).toBe(0);
  } finally {
    await app.stop();
    await server.stop();
    rmSync(dataDir, { recursive: true });
  }
});
