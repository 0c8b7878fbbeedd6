import AxeBuilder from "@axe-core/playwright";
import { test as base, expect, type Page } from "@playwright/test";
import type { Pgvac } from "./pgvac";

/** Every test fails on a script error, a breach of the content security policy, or a request to another host. */
export const test = base.extend({
  page: async ({ page }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
    page.on(
      "request",
      (request) => /^(data:|http:\/\/127\.0\.0\.1:)/.test(request.url()) || faults.push(request.url()),
    );
    await use(page);
    expect(faults).toEqual([]);
  },
});

export async function enterDemo(page: Page, url = "/"): Promise<void> {
  await page.goto(url);
  await page.getByRole("button", { name: "Enter the demo" }).click();
  await expect(page.getByRole("heading", { name: "Live", level: 1 })).toBeVisible();
}

/** Creates the admin "ada" through the one-time link that a new console prints. */
export async function createFirstAdmin(page: Page, app: Pgvac): Promise<void> {
  await page.goto(await app.printed(/link: (\S+)/));
  await page.getByLabel("Name").fill("ada");
  await page.getByLabel("Password", { exact: true }).fill("a long enough password");
  await page.getByRole("button", { name: "Create and sign in" }).click();
}

export async function expectAccessible(page: Page): Promise<void> {
  await expect(page.getByRole("status", { name: "Loading" })).toHaveCount(0);
  // Contrast cannot be judged while something fades, and a notification starts to fade whenever its time is up.
  await expect(page.locator(".mantine-Notification-root")).toHaveCount(0);
  await page.waitForFunction(() =>
    document.getAnimations().every((a) => (a as CSSTransition).transitionProperty !== "opacity"),
  );
  const { violations } = await new AxeBuilder({ page })
    .withTags(["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"])
    .analyze();
  expect(
    violations.flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`)),
  ).toEqual([]);
  expect(await page.evaluate(() => document.documentElement.scrollWidth - window.innerWidth)).toBeLessThanOrEqual(0);
  expect(await page.evaluate(cutTexts)).toEqual([]);
}

/** Runs in the page, and returns each text that ends in an ellipsis and has no tooltip to show the rest. */
function cutTexts(): string[] {
  return [...document.querySelectorAll("body *")]
    .filter((element) => element.scrollWidth > element.clientWidth && !element.closest("[title]"))
    .filter((element) => getComputedStyle(element).textOverflow === "ellipsis")
    .map((element) => element.textContent);
}

export async function openTable(page: Page, name: string): Promise<void> {
  await page.keyboard.press("Control+k");
  await page.getByPlaceholder("Server or table name").fill(name);
  await page.getByRole("dialog").getByText(name, { exact: true }).waitFor();
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { name, level: 1 })).toBeVisible();
}

export const go = (page: Page, screen: string) => page.getByRole("link", { name: screen, exact: true }).click();

/** Types what the open dialog asks for, having seen that its button waits for that. */
export async function confirmTyped(page: Page, button: string): Promise<void> {
  const dialog = page.getByRole("dialog");
  const asked = await dialog.getByText(/^Type .* to confirm$/).innerText();
  await expect(dialog.getByRole("button", { name: button })).toBeDisabled();
  await dialog.getByLabel(asked).fill(asked.replace(/^Type (.*) to confirm$/, "$1"));
  await dialog.getByRole("button", { name: button }).click();
  await expect(dialog).toBeHidden();
}
