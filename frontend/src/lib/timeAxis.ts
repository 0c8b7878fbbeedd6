const STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400];

const stepFor = (least: number): number => STEPS_S.find((step) => step >= least) ?? Math.ceil(least / 86_400) * 86_400;

/** The end of an axis that leaves room to grow, and so moves seldom while the time runs. */
export function roomyEnd(seconds: number): number {
  const step = stepFor(Math.max(seconds / 3, 10));
  return (Math.floor(seconds / step) + 1) * step;
}

export function ticks(end: number, most: number): number[] {
  const step = stepFor(end / Math.max(most, 1));
  return Array.from({ length: Math.floor(end / step) + 1 }, (_, n) => n * step);
}
