import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { expect } from "@playwright/test";
import { expectAccessible, openTable, test } from "./support/browser";
import { bindir, Pgvac } from "./support/pgvac";

const PASSWORD = "a long enough password";
const MARKUP = "<img src=x onerror=alert(1)>";
const dataDir = mkdtempSync(`${tmpdir()}/pgvac-e2e-`);
const started: Pgvac[] = [];
const start = (...args: string[]) => started[started.push(new Pgvac(...args)) - 1];

test.afterAll(async () => {
  for (const running of started) await running.stop();
  rmSync(dataDir, { recursive: true });
});

test("from an empty console to a stock server, and through its faults", async ({ page }) => {
  // The demo is here only for its server and workload.
  const stock = start("demo", "--port", "0", "--bindir", bindir("stock"));
  let app = start("serve", "--port", "0", "--data-dir", dataDir);
  const dsn = await stock.printed(/'(host=.*)'/);
  const url = await app.printed(/is at (\S+)/);
  await stock.printed(/is at/);
  const sql = (statement: string) => execFileSync(`${bindir("stock")}/psql`, [dsn, "-c", statement]);
  sql(`CREATE ROLE plain LOGIN; CREATE TABLE "${MARKUP}" (n int)`);

  await test.step("the first admin comes from the one-time link", async () => {
    await page.goto(await app.printed(/link: (\S+)/));
    await page.getByLabel("Name").fill("ada");
    await page.getByLabel("Password", { exact: true }).fill(PASSWORD);
    await expectAccessible(page);
    await page.getByRole("button", { name: "Create and sign in" }).click();
    await expect(page.getByText("No server is being watched yet.")).toBeVisible();
  });

  await test.step("adding a server says what its role cannot see", async () => {
    await page.getByRole("button", { name: "Add a server" }).click();
    await page.getByLabel("Connection string", { exact: true }).fill(`${dsn} user=plain`);
    await page.getByLabel("Name (optional)").fill("stock");
    await page.getByRole("button", { name: "Check connection" }).click();
    await expect(page.getByLabel("SQL that fixes it")).toHaveText('GRANT pg_monitor TO "plain";');
    await expectAccessible(page);
    await page.getByRole("button", { name: "Add server" }).click();
    await page.getByRole("link", { name: "Live" }).click();
    await expect(page.getByText(/running, but hidden: grant pg_monitor/)).toBeVisible();
    sql("GRANT pg_monitor TO plain");
  });

  await test.step("the card shows workers, and invents nothing about them", async () => {
    const card = page
      .getByRole("article")
      .filter({ has: page.getByRole("listitem", { name: "Worker 2" }) })
      .first();
    await expect(card).toContainText("A patched server would add");
    await expect(card.getByRole("listitem", { name: "Worker 2" })).not.toContainText(/_idx|_key|pkey|%/);
    await card.getByRole("button", { name: "Speed up" }).click();
    await expect(page.getByRole("dialog")).toContainText(/cannot change the speed.*What you can do instead.*Cancel it/);
    await page.keyboard.press("Escape");
  });

  await test.step("a name stays text, and a read-only server gives only the SQL", async () => {
    await openTable(page, `public."${MARKUP}"`);
    await expect(page.getByText("unknown").first()).toBeVisible();
    await page.getByRole("button", { name: "Vacuum", exact: true }).click();
    await expect(page.getByLabel("SQL to run")).toContainText(MARKUP);
    await expect(page.getByText("This server is read-only in pgvac.")).toBeVisible();
    await expect(page.getByRole("button", { name: "Start vacuum" })).toBeDisabled();
    await page.getByRole("button", { name: "Cancel" }).click();
  });

  await test.step("a viewer can look and make a token, and nothing more", async () => {
    await page.getByRole("link", { name: "Settings" }).click();
    await page.getByRole("button", { name: "Add a user" }).click();
    await page.getByRole("textbox", { name: "Name" }).fill("vic");
    await page.getByLabel("Password", { exact: true }).fill(PASSWORD);
    await page.getByRole("button", { name: "Add user" }).click();
    await expect(page.getByRole("cell", { name: "vic" })).toBeVisible();
    await page.getByRole("button", { name: "Account" }).click();
    await page.getByRole("menuitem", { name: "Sign out" }).click();
    await page.getByLabel("Name").fill("vic");
    await page.getByLabel("Password").fill(PASSWORD);
    await page.getByRole("button", { name: "Sign in" }).click();
    await expect(page.getByRole("article", { name: "stock" })).toContainText("Connected");
    await expect(page.getByRole("button", { name: /Add a server|Manage/ })).toHaveCount(0);
    await page.getByRole("link", { name: "Settings" }).click();
    await page.getByRole("button", { name: "Create a token" }).click();
    await page.getByRole("textbox", { name: "Name" }).fill("script");
    await page.getByRole("button", { name: "Create", exact: true }).click();
    const headers = { Authorization: `Bearer ${await page.getByLabel("The new token").innerText()}` };
    expect((await fetch(`${url}/api/v1/servers`, { headers })).status).toBe(200);
    await page.getByRole("button", { name: "Close" }).click();
  });

  await test.step("a lost console and a lost server are each named", async () => {
    await page.getByRole("link", { name: "Live" }).click();
    await app.stop();
    await expect(page.getByText("The console is not answering.")).toBeVisible();
    app = start("serve", "--port", new URL(url).port, "--data-dir", dataDir);
    await expect(page.getByText(/with \d+ parallel workers/)).toBeVisible();
    await stock.stop();
    await expect(page.getByText("stock is unreachable.")).toBeVisible();
    await expect(page.getByText("What is running now is unknown.")).toBeVisible();
    await expectAccessible(page);
  });
});
