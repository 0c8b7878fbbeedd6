import { expect } from "@playwright/test";
import { enterDemo, go, test } from "../support/browser";
import { demoSql } from "../support/pgvac";

const TABLES = 50_000;
const FRAMES = 600;

test("the list of 50,000 tables scrolls", async ({ page }) => {
  for (let first = 0; first < TABLES; first += 1000) {
    const create = "EXECUTE format('CREATE TABLE many%s (n int)', n)";
    demoSql(`DO $$ BEGIN FOR n IN ${first}..${first + 999} LOOP ${create}; END LOOP; END $$`);
  }
  await enterDemo(page);
  await go(page, "Tables");
  await page.getByRole("button", { name: "Refresh" }).click();
  await expect(page.getByText(/of 50,\d{3}/).first()).toBeVisible({ timeout: 400_000 });
  const frames = await page.evaluate(async (count) => {
    const lengths = [];
    let before = await new Promise(requestAnimationFrame);
    for (let frame = 0; frame < count; frame++) {
      window.scrollBy(0, Math.floor(frame / 50) % 2 ? -30 : 30);
      const now = await new Promise(requestAnimationFrame);
      lengths.push({ ms: now - before, at: window.scrollY });
      before = now;
    }
    return lengths;
  }, FRAMES);
  expect(Math.max(...frames.map(({ at }) => at))).toBeGreaterThan(1000);
  const ms = frames.map((frame) => frame.ms).sort((a, b) => a - b);
  console.log(`${FRAMES} frames: p95 ${ms[FRAMES * 0.95].toFixed(0)} ms, longest ${ms[FRAMES - 1].toFixed(0)} ms`);
});
