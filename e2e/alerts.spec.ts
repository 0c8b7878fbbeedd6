import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { json } from "node:stream/consumers";
import { expect } from "@playwright/test";
import { createFirstAdmin, expectAccessible, go, test } from "./support/browser";
import { Pgvac } from "./support/pgvac";

test("an admin routes an alert, follows its link, and silences it", { tag: "@long" }, async ({ page }) => {
  const received: { event: string; alert: { url: string } }[] = [];
  let status = 404;
  const receiver = createServer(async (request, response) => {
    const body = await json(request);
    if (status === 200) received.push(body as (typeof received)[number]);
    response.writeHead(status).end();
  }).listen(0, "127.0.0.1");
  await once(receiver, "listening");
  const dataDir = mkdtempSync(`${tmpdir()}/pgvac-e2e-`);
  const flags = ["--port", "0", "--data-dir", dataDir, "--alert-seconds", "1", "--name", "orders"];
  const app = new Pgvac("serve", ...flags, `host=${dataDir}`);
  const dialog = page.getByRole("dialog");
  const alert = page.getByRole("article", { name: "pgvac cannot monitor the server" });
  const route = page.getByRole("article", { name: "On call" });
  try {
    await createFirstAdmin(page, app);
    await go(page, "Alerts");
    await expect(alert).toContainText("sent to nobody");
    await expect(page.getByRole("link", { name: "Alerts", exact: true })).toHaveAccessibleDescription("1 firing");
    await expect(page.getByText("Alerts reach nobody.")).toBeVisible();

    await page.getByRole("button", { name: "Add a route" }).click();
    await dialog.getByLabel("Name").fill("On call");
    await dialog.getByLabel("Send by").selectOption("Mail");
    await expectAccessible(page);
    await dialog.getByLabel("Send by").selectOption("Webhook");
    await dialog.getByLabel("URL").fill(`http://127.0.0.1:${(receiver.address() as AddressInfo).port}/`);
    await dialog.getByLabel("Signing secret").fill("sixteen characters or more");
    await dialog.getByRole("button", { name: "Save" }).click();
    await expect(alert).toContainText(/gave up on On call after 1 attempt.*status 404.*Saving a route/);
    await expect(route).toContainText("1 message has not been delivered.");
    await route.getByRole("button", { name: "Send a test" }).click();
    await expect(route.getByRole("alert")).toContainText("status 404");
    await expectAccessible(page);

    status = 200;
    await route.getByRole("button", { name: "Edit" }).click();
    await dialog.getByLabel("Severity").selectOption("Critical only");
    await dialog.getByRole("button", { name: "Save" }).click();
    await expect(route).toContainText("critical only");
    await expect(alert).toContainText("sent to On call");
    await expect(route).not.toContainText("not been delivered");
    expect(received.map(({ event }) => event)).toEqual(["critical"]);

    await alert.getByRole("button", { name: "Silence" }).click();
    await dialog.getByLabel("Reason").fill("Being moved");
    await dialog.getByRole("button", { name: "Silence" }).click();
    await expect(alert).toContainText("Silenced");
    await expect(page.getByRole("article", { name: "Being moved" })).toContainText("Lost monitoring on orders");
    await page.emulateMedia({ colorScheme: "dark" });
    await page.setViewportSize({ width: 390, height: 844 });
    await expectAccessible(page);
    await page.evaluate(() => document.documentElement.style.setProperty("font-size", "200%"));
    for (const name of ["Edit", "Remove"]) {
      const button = route.getByRole("button", { name });
      await button.scrollIntoViewIfNeeded();
      await expect(button).toBeInViewport({ ratio: 0.99 });
    }
    await alert.getByRole("link").click();
    await expect(page).toHaveURL(received[0]?.alert.url ?? "");
  } finally {
    await app.stop();
    receiver.close();
    rmSync(dataDir, { recursive: true });
  }
});
