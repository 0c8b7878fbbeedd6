import { expect, test } from "vitest";
import { brokenAt, choiceOf, moved, queryOf } from "./period";

test("a period is two times, a time up to now, or everything", () => {
  expect(queryOf({ from: 0, to: 60, last: "1h" }, 9000)).toEqual({
    since: "1970-01-01T00:00:00.000Z",
    until: "1970-01-01T00:01:00.000Z",
  });
  expect(queryOf({ last: "1h" }, 7200)).toEqual({ since: "1970-01-01T01:00:00.000Z" });
  expect(queryOf({ from: 60, to: 0 }, 7200)).toEqual({});
});

test("zooming stops at ten seconds, and moving stops at now", () => {
  expect(choiceOf([100, 102])).toMatchObject({ from: 96, to: 106 });
  expect(moved([100, 200], -0.5, 0.5, 1000)).toEqual([50, 250]);
  expect(moved([100, 200], 0.5, 0.5, 210)).toEqual([110, 210]);
});

test("a line is broken inside a gap, and goes on at its end", () => {
  const points = [1, 2, 5, 9].map((at) => [at, `p${at}`]);
  expect(brokenAt(points, [[2, 9]]).map(([, point]) => point)).toEqual(["p1", "p2", null, "p9"]);
});
