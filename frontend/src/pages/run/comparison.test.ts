import { expect, test } from "vitest";
import { changeOf, secondsIn, verdictOf } from "./comparison";

const run = (seconds, removed = 100, more = {}) => ({
  seconds,
  outcome: "succeeded",
  table_id: "1-2",
  record: { tuples_removed: removed },
  ...more,
});

test("the verdict gives the gain, and what makes the runs unlike", () => {
  expect(verdictOf(run(30), run(12))).toBe("The later run was 2.5 times as fast.");
  expect(verdictOf(run(10), run(20, 5000))).toBe(
    "The later run took 2.0 times as long. It removed 5,000 rows, against 100.",
  );
  expect(verdictOf(run(30), run(1, 0, { outcome: "cancelled" }))).toMatch(/did not finish/);
  expect(verdictOf(run(null), run(1))).toMatch(/unknown/);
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
    ].map(changeOf),
  ).toEqual(["−50%", "+20%", "× 30", "", "", "same"]);
});

test("a wait for workers counts in the phase before it", () => {
  const at = (second) => `2026-01-01T00:00:0${second}Z`;
  const phases = ["scanning heap", "vacuuming indexes", "waiting for workers", "vacuuming heap"];
  const lanes = [{ spans: phases.map((phase, n) => ({ phase, started_at: at(n), ended_at: at(n + 1) })) }];
  expect(secondsIn("vacuuming indexes", { lanes })).toBe(2);
  expect(secondsIn("vacuuming indexes", { lanes: [{ spans: [] }] })).toBeNull();
});
