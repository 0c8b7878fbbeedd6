import { expect, test } from "vitest";
import {
  ago,
  bytes,
  compact,
  duration,
  percent,
  qualified,
  roughly,
  secondsBetween,
  stopwatch,
  timeLeft,
} from "./format";

test("100% is kept for work that is finished", () => {
  expect([0, 0.29, 0.9999, 1, 12.5].map(percent)).toEqual(["0%", "29%", "99%", "100%", "1,250%"]);
});

test("sizes and counts beyond 32 bits are formatted", () => {
  expect([0, 8192, 400_000 * 8192, 2 ** 42].map(bytes)).toEqual(["0 B", "8 kB", "3.1 GB", "4.0 TB"]);
  expect([99_999, 3e9].map(compact)).toEqual(["99,999", "3B"]);
});

test("durations never round up into the next unit", () => {
  expect([-1, 9.99, 59.9, 250, 3599.9, 90_000].map(duration)).toEqual([
    "0.0 ms",
    "9.9 s",
    "59 s",
    "4 min 10 s",
    "59 min 59 s",
    "1 d 1 h",
  ]);
  expect([59.9, 3600].map(stopwatch)).toEqual(["0:59", "1:00:00"]);
  expect([2, 90, -259_200].map(ago)).toEqual(["just now", "1 min ago", "in 3 days"]);
});

test("the time to a deadline is never rounded up", () => {
  expect([0.9, 119.9, 7199, 7259, 9599, 431_999].map(timeLeft)).toEqual([
    "under 1 s",
    "119 s",
    "119 min",
    "2 h",
    "2 h 39 min",
    "4 days",
  ]);
});

test("names that differ only in where the dot is are told apart", () => {
  expect([qualified("a.b", "c"), qualified("a", "b.c"), qualified("a", 'say "hi"')]).toEqual([
    '"a.b".c',
    'a."b.c"',
    'a."say ""hi"""',
  ]);
});

test("a vacuum of under a millisecond has a length", () => {
  expect(duration(secondsBetween("2026-01-01T00:00:00.000100Z", "2026-01-01T00:00:00.000950Z"))).toBe("0.8 ms");
  expect(duration(secondsBetween("2026-01-01T00:00:00Z", "2026-01-01T00:00:00.015000Z"))).toBe("15 ms");
});

test("an estimate is rounded more as it grows, and is never nothing", () => {
  expect([0, 7.4, 43, 59, 251, 1234, 3599, 9000, 200_000].map(roughly)).toEqual([
    "1 s",
    "7 s",
    "45 s",
    "1 min",
    "4 min 10 s",
    "21 min",
    "1 h",
    "2 h 30 min",
    "2 d 8 h",
  ]);
});
