import { expect, test } from "vitest";
import { activityOf, stagesOf } from "./phases";

const run = (phase, counters, indexes = [{ oid: 1 }]) => ({
  kind: "vacuum",
  table: "t",
  phase,
  indexes,
  counters: {
    heap_blocks_total: 1000,
    heap_blocks_scanned: 1000,
    heap_blocks_vacuumed: 0,
    index_passes: 0,
    indexes_total: null,
    indexes_processed: null,
    ...counters,
  },
});
const states = (progress) => stagesOf(progress).map(({ state, share }) => [state, share]);

test("a finished scan is one stage done, not a finished run", () => {
  expect(states(run("vacuuming indexes", { indexes_total: 8, indexes_processed: 2 }))).toEqual([
    ["done", 1],
    ["active", 0.25],
    ["ahead", 0],
    ["ahead", 0],
  ]);
});

test("a server that does not count indexes gives no share for them", () => {
  expect(states(run("vacuuming indexes", {}))[1]).toEqual(["active", null]);
});

test("full memory pauses the scan", () => {
  const paused = run("vacuuming indexes", { heap_blocks_scanned: 400, index_passes: 1 });
  expect(states(paused)[0]).toEqual(["paused", 0.4]);
  expect(activityOf(paused)).toBe("vacuuming indexes, pass 2");
});

test("index vacuuming that never ran is shown as skipped", () => {
  expect(states(run("truncating heap", {})).map(([state]) => state)).toEqual(["done", "skipped", "skipped", "active"]);
});

test("a table with no index has no index stages, and an unknown phase claims nothing", () => {
  expect(stagesOf(run("scanning heap", {}, [])).map(({ label }) => label)).toEqual(["Scan heap", "Clean up"]);
  expect(states(run("a phase of the future", { heap_blocks_total: null })).every(([state]) => state === "ahead")).toBe(
    true,
  );
});
