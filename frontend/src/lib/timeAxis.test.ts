import { expect, test } from "vitest";
import { roomyEnd, ticks } from "./timeAxis";

test("the axis always holds the run, never shrinks, and seldom moves", () => {
  const ends = Array.from({ length: 36_000 }, (_, second) => roomyEnd(second));
  expect(ends.every((end, second) => end > second && end >= (ends[second - 1] ?? 0))).toBe(true);
  expect(new Set(ends).size).toBeLessThan(30);
});

test("ticks fall on round times", () => {
  expect(ticks(90, 4)).toEqual([0, 30, 60, 90]);
  expect(ticks(0.4, 8)).toEqual([0]);
});
