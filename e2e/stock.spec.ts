import { expect } from "@playwright/test";
import { expectAccessible, openTable, test } from "./support/browser";
import { EmptyConsole, PASSWORD } from "./support/emptyConsole";

const MARKUP = "<img src=x onerror=alert(1)>";
let setup: EmptyConsole;

test.beforeEach(async ({ page }) => {
  setup = new EmptyConsole();
  await setup.signInAsFirstAdmin(page);
});

test.afterEach(() => setup.stop());

test("from an empty console to a stock server, and through its faults", async ({ page }) => {
  setup.sql(`CREATE ROLE plain LOGIN; CREATE TABLE "${MARKUP}" (n int)`);

  await test.step("adding a server says what its role cannot see", async () => {
    await page.getByRole("button", { name: "Add a server" }).click();
    await page.getByLabel("Connection string", { exact: true }).fill(`${setup.dsn} user=plain`);
    await page.getByLabel("Name (optional)").fill("stock");
    await page.getByRole("button", { name: "Check connection" }).click();
    await expect(page.getByLabel("SQL that fixes it")).toHaveText('GRANT pg_monitor TO "plain";');
    await expectAccessible(page);
    await page.getByRole("button", { name: "Add server" }).click();
    await page.getByRole("link", { name: "Live" }).click();
    await expect(page.getByText(/running, but hidden\. Grant pg_monitor/)).toBeVisible();
    setup.sql("GRANT pg_monitor TO plain");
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
    await expect(page.getByRole("button", { name: "Add a server" })).toBeDisabled();
    await page.getByRole("link", { name: "Settings" }).click();
    await page.getByRole("button", { name: "Create a token" }).click();
    await page.getByRole("textbox", { name: "Name" }).fill("script");
    await page.getByRole("button", { name: "Create", exact: true }).click();
    const headers = { Authorization: `Bearer ${await page.getByLabel("The new token").innerText()}` };
    expect((await fetch(`${setup.url}/api/v1/servers`, { headers })).status).toBe(200);
    await page.getByRole("button", { name: "I have copied it" }).click();
  });

  await test.step("a lost console and a lost server are each named", async () => {
    await page.getByRole("link", { name: "Live" }).click();
    await setup.app.stop();
    await expect(page.getByText("The console is not answering.")).toBeVisible();
    setup.startAppAgain();
    await expect(page.getByText(/with \d+ parallel workers/)).toBeVisible();
    await setup.stock.stop();
    await expect(page.getByText("stock is unreachable.")).toBeVisible();
    await expect(page.getByText("What is running now is unknown.")).toBeVisible();
    await expectAccessible(page);
  });
});
