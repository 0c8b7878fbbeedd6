import { expect, test } from "vitest";
import { formatQuantity, parseQuantity } from "./units";

test.each([
  ["2", "ms", "ms", 2],
  ["500us", "ms", "ms", 0.5],
  ["0.1 s", "ms", "ms", 100],
  ["5s", "s", "s", 5],
  ["2min", "s", "s", 120],
  ["1.5h", "min", "min", 90],
  ["16", "MB", "kB", 16_384],
  ["1GB", "MB", "kB", 1_048_576],
  ["1gb", "MB", "kB", 1_048_576],
  ["0.1GB", "MB", "kB", 104_858],
] as const)("%s typed into a field in %s is read in %s as %d", (text, unit, valueUnit, value) => {
  expect(parseQuantity(text, unit, valueUnit)).toBe(value);
});

test("a few bytes are not rounded to 0 kB, which would mean no limit", () => {
  expect(parseQuantity("100B", "kB")).toBeGreaterThan(0);
});

test.each(["-1", "1e3", "1,000", "5x", "1GB", "ms", ".", "1 2"])("%s is not a time", (text) => {
  expect(parseQuantity(text, "ms")).toBeNull();
});

test("a plain count takes no unit", () => {
  expect(parseQuantity("200")).toBe(200);
  expect(parseQuantity("200ms")).toBeNull();
});

test("a value is written in the largest unit in which it is whole", () => {
  expect(formatQuantity(86_400, "s")).toBe("1 d");
  expect(formatQuantity(90, "s")).toBe("90 s");
  expect(formatQuantity(0, "ms")).toBe("0");
  expect(formatQuantity(10_000)).toBe("10,000");
});
