import { expect, test } from "vitest";
import { roomyEnd, tickLabel, ticks } from "./timeAxis";

test("the axis always holds the run, never shrinks, and seldom moves", () => {
  const ends = Array.from({ length: 36_000 }, (_, second) => roomyEnd(second));
  expect(ends.every((end, second) => end > second && end >= (ends[second - 1] ?? 0))).toBe(true);
  expect(new Set(ends).size).toBeLessThan(30);
});

test("ticks fall on round times", () => {
  expect(ticks(90, 4)).toEqual([0, 30, 60, 90]);
  expect(ticks(0.4, 3).map((mark) => tickLabel(mark, 0.4))).toEqual(["0 ms", "200 ms", "400 ms"]);
  expect(ticks(2, 4).map((mark) => tickLabel(mark, 2))).toEqual(["0 s", "0.5 s", "1 s", "1.5 s", "2 s"]);
});
