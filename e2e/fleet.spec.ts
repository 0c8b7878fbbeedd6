import { expect } from "@playwright/test";
import { expectAccessible, test } from "./support/browser";
import { EmptyConsole } from "./support/emptyConsole";
import { demoDsn } from "./support/pgvac";

let setup: EmptyConsole;

test.beforeEach(async ({ page }) => {
  setup = new EmptyConsole();
  await setup.signInAsFirstAdmin(page);
});

test.afterEach(() => setup.stop());

test("an edit stays on its cluster, and a removal leaves no temporary change behind @long", async ({ page }) => {
  const api = `${setup.url}/api/v1`;
  const autovacuum = () => setup.sql("SHOW autovacuum");
  const headers = { "X-Requested-With": "tests" };
  const added = await page.request.post(`${api}/servers`, {
    headers,
    data: { dsn: setup.dsn, name: "shop", allow_actions: true },
  });
  const server = `${api}/servers/${(await added.json()).id}`;
  await expect.poll(async () => (await (await page.request.get(`${server}/settings`)).json()).total).toBeGreaterThan(0);
  const data = { set: { autovacuum: false }, expires_at: new Date(Date.now() + 3_600_000) };
  await expect(await page.request.patch(`${server}/settings`, { headers, data })).toBeOK();
  await expect.poll(autovacuum).toBe("off");
  const dialog = page.getByRole("dialog");

  await test.step("another cluster is named before anything is saved", async () => {
    await page.getByRole("button", { name: "Manage shop" }).click();
    await page.getByRole("menuitem", { name: "Edit connection" }).click();
    await page.getByLabel("Connection string for actions (optional)").fill(demoDsn());
    await page.getByRole("button", { name: "Check connection" }).click();
    await expect(dialog).toContainText("lead to different servers");
    await page.getByLabel("Connection string", { exact: true }).fill(demoDsn());
    await page.getByRole("button", { name: "Check connection" }).click();
    await expect(dialog).toContainText("This leads to another cluster than shop");
    await expect(page.getByRole("button", { name: "Save" })).toBeDisabled();
    await expectAccessible(page);
    await page.getByRole("button", { name: "Cancel" }).click();
  });

  await test.step("removing offers to undo first", async () => {
    await page.getByRole("button", { name: "Manage shop" }).click();
    await page.getByRole("menuitem", { name: "Remove" }).click();
    await expect(dialog.getByRole("listitem")).toContainText("Set autovacuum to off on the server");
    await expect(dialog.getByRole("button", { name: "Remove" })).toBeDisabled();
    await expectAccessible(page);
    await dialog.getByRole("button", { name: "Undo now" }).click();
    await dialog.getByRole("button", { name: "Remove" }).click();
    await expect(page.getByText("No server is being monitored yet.")).toBeVisible();
    await expect.poll(autovacuum).toBe("on");
  });
});
