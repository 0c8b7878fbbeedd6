export interface Speed {
  delay_ms: number;
  limit: number;
}

export interface Preset extends Speed {
  label: string;
}

export const MAX_DELAY_MS = 100;
export const MAX_LIMIT = 10_000;

/** The same throttle with `factor` times the budget, or null if the server's ranges do not reach that far. */
export function scaled({ delay_ms, limit }: Speed, factor: number): Speed | null {
  // The server caps a sleep at four delays, so a tiny limit slows less than it should. Hence the delay moves first.
  const delay =
    factor < 1 ? Math.min(delay_ms / factor, MAX_DELAY_MS) : delay_ms * Math.min(MAX_LIMIT / (limit * factor), 1);
  const budget = (limit * factor * delay) / delay_ms;
  return budget < 1 ? null : { delay_ms: Number(delay.toPrecision(4)), limit: Math.round(budget) };
}

export function presetsOf(now: Speed, faster: boolean): Preset[] {
  if (now.delay_ms === 0) {
    return [
      { label: "Light throttle", delay_ms: 2, limit: 2000 },
      { label: "As autovacuum by default", delay_ms: 2, limit: 200 },
      { label: "Heavy throttle", delay_ms: 20, limit: 200 },
    ];
  }
  const factors: [string, number][] = faster
    ? [
        ["Twice the budget", 2],
        ["Ten times the budget", 10],
      ]
    : [
        ["Half the budget", 0.5],
        ["A tenth of the budget", 0.1],
      ];
  const presets = factors.flatMap(([label, factor]) => {
    const speed = scaled(now, factor);
    return speed ? [{ label, ...speed }] : [];
  });
  return faster ? [...presets, { label: "No throttle", delay_ms: 0, limit: now.limit }] : presets;
}

export const describeSpeed = ({ delay_ms, limit }: Speed): string =>
  delay_ms === 0 ? "no throttle" : `delay ${delay_ms} ms, limit ${limit.toLocaleString("en-US")}`;
