import { expect, test } from "vitest";
import { MAX_DELAY_MS, MAX_LIMIT, presetsOf, scaleSpeed } from "./speeds";

test("a scaled speed allows that much more work, within the ranges of the settings", () => {
  for (const delay_ms of [0.1, 2, 20, 70, 100]) {
    for (const limit of [200, 3000, 10_000]) {
      for (const factor of [0.1, 0.5, 2, 10]) {
        const speed = scaleSpeed({ delay_ms, limit }, factor);
        expect(speed?.delay_ms).toBeLessThanOrEqual(MAX_DELAY_MS);
        expect(speed?.limit).toBeLessThanOrEqual(MAX_LIMIT);
        expect(speed && speed.limit / speed.delay_ms / (limit / delay_ms) / factor).toBeCloseTo(1, 1);
      }
    }
  }
});

test("speeding up leaves the cost limit of an autovacuum worker to follow the settings", () => {
  const presets = presetsOf({ delay_ms: 2, limit: 66, source: "settings" }, true);
  expect(presets.map(({ delay_ms, limit }) => [delay_ms, limit])).toEqual([
    [1, null],
    [0.2, null],
    [0, null],
  ]);
});

test("no slower speed is offered at the slowest, and slowing down always sets a delay", () => {
  expect(presetsOf({ delay_ms: 100, limit: 1, source: "settings" }, false)).toEqual([]);
  expect(presetsOf({ delay_ms: 0, limit: 200, source: "settings" }, false).every(({ delay_ms }) => delay_ms > 0)).toBe(
    true,
  );
});

test("no preset fixes an adaptive limit", () => {
  const adaptive = { delay_ms: 20, limit: 2000, source: "adaptive", reason: "room" };
  expect(presetsOf(adaptive, true).map(({ limit }) => limit)).toEqual([null, null, null]);
  expect(presetsOf(adaptive, false)).toEqual([{ label: "Down to half the speed", delay_ms: 40, limit: null }]);
});
