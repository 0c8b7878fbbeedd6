import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { expect, type Page } from "@playwright/test";
import { expectAccessible, test } from "./support/browser";
import { Pgvac } from "./support/pgvac";

const PASSWORD = "a long enough password";
const ADMIN_TOKEN = "the-admin-token-of-this-test";
const folder = mkdtempSync(`${tmpdir()}/pgvac-e2e-`);
let app: Pgvac;
let url: string;

test.beforeAll(async () => {
  process.env.PGVAC_ADMIN_TOKEN = ADMIN_TOKEN;
  app = new Pgvac("serve", "--port", "0", "--data-dir", folder);
  delete process.env.PGVAC_ADMIN_TOKEN;
  url = await app.printed(/is at (\S+)/);
  await addUser("root", "admin");
});

test.afterAll(async () => {
  await app.stop();
  rmSync(folder, { recursive: true });
});

async function asAdmin(method: string, path: string, body: object): Promise<{ id: string }> {
  const headers = { Authorization: `Bearer ${ADMIN_TOKEN}`, "Content-Type": "application/json" };
  const response = await fetch(`${url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
  expect(response.ok).toBe(true);
  return response.json();
}

const addUser = (name: string, role: string) => asAdmin("POST", "/users", { name, role, password: PASSWORD });

async function signIn(page: Page, name: string): Promise<void> {
  await page.getByLabel("Name").fill(name);
  await page.getByLabel("Password").fill(PASSWORD);
  await page.getByRole("button", { name: "Sign in" }).click();
  await expect(page.getByText(`You are ${name},`)).toBeVisible();
}

test("an open tab's controls follow its user's role", async ({ page }) => {
  const { id } = await addUser("ada", "admin");
  await page.goto(`${url}/settings`);
  await signIn(page, "ada");
  await page.getByRole("button", { name: "Add a user" }).click();
  await asAdmin("PATCH", `/users/${id}`, { role: "viewer" });
  await expect(page.getByText("You are ada, with the viewer role.")).toBeVisible();
  await expect(page.getByRole("dialog")).toBeHidden();
  await expect(page.getByRole("button", { name: "Add a user" })).toBeHidden();
});

test("the next user sees nothing that was read for the one before", async ({ page }) => {
  const { id } = await addUser("otto", "operator");
  await addUser("vera", "viewer");
  await page.goto(`${url}/settings`);
  await signIn(page, "otto");
  await page.getByRole("button", { name: "Create a token" }).click();
  await page.getByRole("textbox", { name: "Name" }).fill("only for otto");
  await page.getByLabel("Expires").selectOption("30");
  await page.getByRole("button", { name: "Create", exact: true }).click();
  await page.getByRole("button", { name: "I have copied it" }).click();
  await expect(page.getByText("only for otto")).toBeVisible();

  await asAdmin("PATCH", `/users/${id}`, { password: "another long password" });
  await expect(page.getByRole("button", { name: "Sign in" })).toBeVisible();
  // With no answer to replace it, anything that the tab has kept stays in view.
  await page.route("**/api/v1/tokens", () => {});
  await signIn(page, "vera");
  expect(await page.getByRole("main").innerText()).not.toContain("only for otto");
});

test("a new password keeps its user signed in, and signing out reaches the other tab", async ({ page, context }) => {
  await addUser("paula", "viewer");
  await page.goto(`${url}/settings`);
  await signIn(page, "paula");
  const other = await context.newPage();
  await other.route("**/api/v1/stream", () => {});
  await other.goto(`${url}/settings`);
  await expect(other.getByText("You are paula,")).toBeVisible();

  await page.getByRole("button", { name: "Change password" }).click();
  await page.getByLabel("Current password").fill(PASSWORD);
  await page.getByLabel("New password", { exact: true }).fill("another long password");
  const reconnected = page.waitForResponse((response) => response.url().endsWith("/stream") && response.ok());
  await page.keyboard.press("Enter");
  await reconnected;
  await expect(page.getByText("You are paula,")).toBeVisible();

  await page.getByRole("button", { name: "Account" }).click();
  await page.getByRole("menuitem", { name: "Sign out" }).click();
  for (const tab of [page, other]) await expect(tab.getByRole("button", { name: "Sign in" })).toBeVisible();
});

test("a token is renewed in place", async ({ page }) => {
  await page.goto(`${url}/settings`);
  await signIn(page, "root");
  const data = { name: "nightly", role: "viewer", expires_in_days: 2 };
  await page.request.post(`${url}/api/v1/tokens`, { data, headers: { "X-Requested-With": "tests" } });
  await page.reload();
  const row = page.getByRole("row", { name: /nightly/ });
  await expect(row).toContainText("Expires soon");
  await expectAccessible(page);
  await row.getByRole("button", { name: "Renew" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Renew" }).click();
  await expect(row).toContainText(/in (89|90) days/);
  await expect(row).not.toContainText("Expires soon");
});
