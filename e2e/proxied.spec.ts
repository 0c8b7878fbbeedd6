import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { expect } from "@playwright/test";
import { expectAccessible, go, test } from "./support/browser";
import { freePort, startNginx } from "./support/nginx";
import { demoDsn, Pgvac } from "./support/pgvac";
import { CLIENT_SECRET, startProvider } from "./support/provider";

const folder = mkdtempSync(`${tmpdir()}/pgvac-e2e-`);
const stops: (() => unknown)[] = [];

test.afterAll(async () => {
  for (const stop of stops) await stop();
  rmSync(folder, { recursive: true });
});

test("under a sub-path behind nginx, with single sign-on", async ({ page, context }) => {
  const [front, issuer] = [await freePort(), await freePort()];
  const url = `http://127.0.0.1:${front}/pgvac`;
  const provider = await startProvider(issuer, `${url}/api/v1/session/oidc/callback`);
  writeFileSync(`${folder}/pgvac.toml`, `[[servers]]\nname = "shop"\ndsn = "${demoDsn()}"`);
  process.env.PGVAC_OIDC_CLIENT_SECRET = CLIENT_SECRET;
  const app = new Pgvac(
    ...["serve", "--port", "0", "--data-dir", folder, "--public-url", url, "--config", `${folder}/pgvac.toml`],
    ...["--oidc-issuer", `http://127.0.0.1:${issuer}`, "--oidc-client-id", "pgvac", "--oidc-admin-group", "dba"],
    ...["--oidc-scopes", "profile groups"],
  );
  stops.push(
    () => app.stop(),
    () => provider.close(),
  );
  const nginx = startNginx(folder, front, await app.printed(/is at (\S+)/));
  stops.push(() => nginx.kill());
  await expect(async () => expect(await page.request.get(`${url}/readyz`)).toBeOK()).toPass({ timeout: 45_000 });
  const missing: string[] = [];
  page.on(
    "response",
    (response) => response.status() === 404 && !response.url().endsWith(".ico") && missing.push(response.url()),
  );
  const signInAs = async (group: string) => {
    await context.clearCookies();
    await page.goto(`${url}/settings`);
    await page.getByRole("button", { name: "Use single sign-on" }).click();
    await page.locator("[name=login]").fill(group);
    await page.locator("[name=password]").fill("any");
    await page.getByRole("button", { name: "Sign-in" }).click();
    await page.getByRole("button", { name: "Continue" }).click();
  };

  await test.step("someone in no mapped group is told so", async () => {
    await signInAs("sales");
    await expect(page.getByText("one of sales is in no group")).toBeVisible();
    await expectAccessible(page);
  });

  await test.step("a member returns to the page that they asked for, with their group's role", async () => {
    await signInAs("dba");
    await expect(page.getByText("You are one of dba, with the admin role.")).toBeVisible();
    await expect(page).toHaveURL(`${url}/settings`);
    await expectAccessible(page);
  });

  await test.step("the live stream passes, and a deep link loads", async () => {
    await go(page, "shop");
    await go(page, "Live");
    await page.reload();
    const cards = page.getByRole("article");
    await expect(cards.first()).toBeVisible();
    await page.route("**/vacuums", (route) => route.abort());
    for (let change = 0; change < 3; change++) {
      const before = await cards.allInnerTexts();
      await expect.poll(() => cards.allInnerTexts()).not.toEqual(before);
    }
    await expect(page.getByText("The console is not answering.")).toBeHidden();
  });

  await test.step("the API's description and signing out stay under the path", async () => {
    await page.goto(`${url}/docs`);
    await expect(page.getByText("/api/v1/servers", { exact: true }).first()).toBeVisible();
    await page.goto(`${url}/`);
    await page.getByRole("button", { name: "Account" }).click();
    await page.getByRole("menuitem", { name: "Sign out" }).click();
    await expect(page.getByRole("button", { name: "Use single sign-on" })).toBeVisible();
    expect(missing).toEqual([]);
  });
});
