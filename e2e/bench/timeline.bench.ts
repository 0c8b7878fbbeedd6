import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect } from "@playwright/test";
import { enterDemo, test } from "../support/browser";
import { bindir, demoDsn, demoSql } from "../support/pgvac";

const RUNS = 100_000;
const TABLES = 500;
const ROUNDS = 9;

// From the request for the page to the frame that has its charts and its list, with the scripts cached.
test("the timeline of 100,000 real autovacuums opens", async ({ page }) => {
  await enterDemo(page);
  const path = new URL(page.url()).pathname.replace("/live", "/runs");
  await page.goto("about:blank");
  const stored = async () => (await (await page.request.get(`/api/v1${path}?limit=1&search=many`)).json()).total;
  // A table with a dead row that cannot be removed is vacuumed at every visit of autovacuum.
  const settings =
    "autovacuum_vacuum_threshold = 0, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_cost_delay = 0";
  const forEach = (statement: string) =>
    demoSql(`DO $$ BEGIN FOR n IN 1..${TABLES} LOOP EXECUTE format('${statement}', n); END LOOP; END $$`);
  forEach(`CREATE TABLE many%s WITH (${settings}) AS SELECT 1 AS id`);
  const holder = spawn(`${bindir("patched")}/psql`, ["-XqAt", demoDsn()]);
  holder.stdin.write("BEGIN; SELECT pg_current_xact_id();\n");
  await once(holder.stdout, "data");
  forEach("DELETE FROM many%s");
  demoSql("ALTER SYSTEM SET autovacuum_naptime = 1");
  demoSql("SELECT pg_reload_conf()");
  await expect.poll(stored, { intervals: [2000], timeout: 800_000 }).toBeGreaterThanOrEqual(RUNS);
  holder.stdin.end();
  const dirty = "SELECT count(*) FROM pg_stat_user_tables WHERE n_dead_tup > 0";
  await expect.poll(() => demoSql(dirty)).toBe("0");
  demoSql("ALTER SYSTEM SET autovacuum_naptime = 5");
  demoSql("SELECT pg_reload_conf()");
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
