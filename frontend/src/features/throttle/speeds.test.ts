import { expect, test } from "vitest";
import { MAX_DELAY_MS, MAX_LIMIT, presetsOf, scaled } from "./speeds";

test("a scaled throttle has that much budget, within the server's ranges", () => {
  for (const delay_ms of [0.1, 2, 20, 70, 100]) {
    for (const limit of [200, 3000, 10_000]) {
      for (const factor of [0.1, 0.5, 2, 10]) {
        const speed = scaled({ delay_ms, limit }, factor);
        expect(speed?.delay_ms).toBeLessThanOrEqual(MAX_DELAY_MS);
        expect(speed?.limit).toBeLessThanOrEqual(MAX_LIMIT);
        expect(speed && speed.limit / speed.delay_ms / (limit / delay_ms) / factor).toBeCloseTo(1, 1);
      }
    }
  }
});

test("speeding up does not pin an autovacuum's share of the limit", () => {
  const presets = presetsOf({ delay_ms: 2, limit: 66, source: "settings" }, true);
  expect(presets.map(({ delay_ms, limit }) => [delay_ms, limit])).toEqual([
    [1, null],
    [0.2, null],
    [0, null],
  ]);
});

test("what cannot be had is not offered", () => {
  expect(presetsOf({ delay_ms: 100, limit: 1, source: "settings" }, false)).toEqual([]);
  expect(presetsOf({ delay_ms: 0, limit: 200, source: "settings" }, false).every(({ delay_ms }) => delay_ms > 0)).toBe(
    true,
  );
});
