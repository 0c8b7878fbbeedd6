import { execFileSync } from "node:child_process";
import { expect } from "@playwright/test";
import { enterDemo, test } from "../support/browser";
import { bindir, demoDsn, demoSql } from "../support/pgvac";

const RUNS = 100_000;
// Fewer than the server's record holds, so that none is lost.
const BATCH = 2000;
const ROUNDS = 9;

// From the request for the page to the frame that has its charts and its list, with the scripts cached.
test("the timeline of 100,000 real runs opens", async ({ page }) => {
  await enterDemo(page);
  const path = new URL(page.url()).pathname.replace("/live", "/runs");
  await page.goto("about:blank");
  const stored = async () => (await (await page.request.get(`/api/v1${path}?limit=1&search=many`)).json()).total;
  for (let n = 0; n < 20; n++) demoSql(`CREATE TABLE many${n} (id int PRIMARY KEY)`);
  const input = Array.from({ length: BATCH }, (_, n) => `VACUUM (SKIP_DATABASE_STATS) many${n % 20};`).join("\n");
  for (let done = BATCH; done <= RUNS; done += BATCH) {
    execFileSync(`${bindir("patched")}/psql`, ["-Xq", demoDsn()], { input });
    await expect.poll(stored, { intervals: [300] }).toBe(done);
  }
  const times = [];
  for (let round = 0; round < ROUNDS; round++) {
    await page.goto("about:blank");
    await page.goto(path, { waitUntil: "commit" });
    const drawn = await page.waitForFunction(
      () =>
        document.querySelectorAll("figure canvas").length === 2 &&
        document.querySelectorAll("tbody a").length > 10 &&
        /10\d,\d{3} ended vacuums/.test(document.body.textContent ?? "") &&
        performance.now(),
    );
    times.push(Math.round(Number(await drawn.jsonValue())));
  }
  times.sort((a, b) => a - b);
  console.log(`${ROUNDS} times: median ${times[(ROUNDS - 1) / 2]} ms, from ${times[0]} to ${times.at(-1)} ms`);
  expect(times[(ROUNDS - 1) / 2]).toBeLessThan(1000);
});
