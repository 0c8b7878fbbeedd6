import { stopwatch } from "./format";

const FINE_STEPS_S = [0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5];
// An axis at least this long is marked in whole seconds.
const COARSE_FROM_S = 3;
const STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400];

const stepFor = (minStep: number): number =>
  STEPS_S.find((step) => step >= minStep) ?? Math.ceil(minStep / 86_400) * 86_400;

/** Returns an end for the axis that leaves room to grow, so that it seldom moves while time passes. */
export function roomyEnd(seconds: number): number {
  const step = stepFor(Math.max(seconds / 3, 10));
  return (Math.floor(seconds / step) + 1) * step;
}

export function ticks(end: number, maxTicks: number): number[] {
  const minStep = end / Math.max(maxTicks, 1);
  const step = (end < COARSE_FROM_S && FINE_STEPS_S.find((fine) => fine >= minStep)) || stepFor(minStep);
  return Array.from({ length: Math.floor(end / step) + 1 }, (_, n) => n * step);
}

export function tickLabel(seconds: number, end: number): string {
  if (end >= COARSE_FROM_S) return stopwatch(seconds);
  return end < 1 ? `${Number((seconds * 1000).toFixed(1))} ms` : `${Number(seconds.toFixed(2))} s`;
}
