export const RECENT_SECONDS = { "1h": 3600, "24h": 86_400, "7d": 604_800, "30d": 2_592_000 } as const;
export type Last = keyof typeof RECENT_SECONDS;

/** A period is two times in seconds since 1970, or else a recent period that ends now, or else all history. */
export interface PeriodChoice {
  from?: number;
  to?: number;
  last?: Last;
}

export type Span = [from: number, to: number];

const SHORTEST_S = 10;

export const secondsOf = (at: string): number => Date.parse(at) / 1000;

export const isoOf = (seconds: number): string => new Date(seconds * 1000).toISOString();

export const spanOf = (period: { started_at: string; ended_at: string }): Span => [
  secondsOf(period.started_at),
  secondsOf(period.ended_at),
];

export const thisMinute = (): number => Math.floor(Date.now() / 60_000) * 60;

export function queryOf({ from, to, last }: PeriodChoice, nowS: number): { since?: string; until?: string } {
  if (from !== undefined && to !== undefined && from < to) return { since: isoOf(from), until: isoOf(to) };
  return last ? { since: isoOf(nowS - RECENT_SECONDS[last]) } : {};
}

export function choiceOf([from, to]: Span): PeriodChoice {
  const missing = Math.max(SHORTEST_S - (to - from), 0) / 2;
  return { from: Math.floor(from - missing), to: Math.ceil(to + missing), last: undefined };
}

/** Moves each end by a fraction of the width, and keeps the result out of the future. */
export function moved([from, to]: Span, startBy: number, endBy: number, nowS: number): Span {
  const width = to - from;
  const overshoot = Math.max(to + width * endBy - Math.max(nowS, to), 0);
  return [from + width * startBy - overshoot, to + width * endBy - overshoot];
}

/** Adds an empty point inside each gap, so that no line is drawn across it. */
export function brokenAt<Point>(points: [number, Point][], gaps: Span[]): [number, Point | null][] {
  const inside = (at: number): boolean => gaps.some(([from, to]) => from < at && at < to);
  const breaks = gaps.map(([from, to]): [number, null] => [from + Math.min((to - from) / 2, 0.001), null]);
  return [...points.filter(([at]) => !inside(at)), ...breaks].sort(([a], [b]) => a - b);
}
