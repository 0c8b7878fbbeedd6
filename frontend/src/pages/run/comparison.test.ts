import { expect, test } from "vitest";
import { comparisonRows, describeChange, summarizeComparison } from "./comparison";

const run = (seconds, removed = 100, more = {}) => ({
  seconds,
  outcome: "succeeded",
  table_id: "1-2",
  record: { tuples_removed: removed },
  ...more,
});

test("the verdict gives the gain, and what makes the runs unlike", () => {
  expect(summarizeComparison(run(30), run(12))).toBe("The later run was 2.5 times as fast.");
  expect(summarizeComparison(run(10), run(20, 5000))).toBe(
    "The later run took 2.0 times as long. It removed 5,000 rows, and the earlier run 100.",
  );
  expect(summarizeComparison(run(30), run(1, 0, { outcome: "cancelled" }))).toMatch(/did not finish/);
  expect(summarizeComparison(run(null), run(1))).toMatch(/unknown/);
  expect(summarizeComparison(run(11), run(4, 0, { outcome: null }))).toMatch(/unknown whether .* finished/);
  const ended_between = { started_at: "2026-01-01T00:00:00Z", ended_at: "2026-01-01T00:05:00Z" };
  expect(summarizeComparison(run(11), run(4, 0, { seconds_at_least: true, ended_between }))).toMatch(
    /duration .* unknown/,
  );
});

test("a change needs both figures", () => {
  expect(
    [
      [10, 5],
      [10, 12],
      [1, 30],
      [0, 2],
      [null, 2],
      [3, 3],
    ].map(describeChange),
  ).toEqual(["−50%", "+20%", "× 30", "", "", "same"]);
});

test("a phase that a run skipped took no time, and one that was not observed took an unknown time", () => {
  const withPhases = (phase_seconds) => run(9, 1, { phase_seconds, counters: {} });
  const indexTime = (later) =>
    comparisonRows(withPhases({ "vacuuming indexes": 2 }), later).find(({ label }) => label === "Vacuuming indexes");
  expect(indexTime(withPhases({ "scanning heap": 9 })).values).toEqual([2, 0]);
  expect(indexTime(withPhases(null)).values).toEqual([2, null]);
});
