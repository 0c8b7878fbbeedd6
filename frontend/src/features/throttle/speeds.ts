export interface Speed {
  delay_ms: number;
  limit: number;
}

export interface Preset {
  label: string;
  delay_ms: number;
  /** Null follows the settings, and so grows when other autovacuums end and leave their share. */
  limit: number | null;
}

export const MAX_DELAY_MS = 100;
export const MAX_LIMIT = 10_000;

/** The same throttle with `factor` times the budget, or null if the server's ranges do not reach that far. */
export function scaled({ delay_ms, limit }: Speed, factor: number): Speed | null {
  const delay = Math.min(delay_ms / factor, MAX_DELAY_MS);
  const budget = (limit * factor * delay) / delay_ms;
  return budget < 0.999 ? null : { delay_ms: Number(delay.toPrecision(4)), limit: Math.round(budget) };
}

export function presetsOf(now: Speed & { source: string }, faster: boolean): Preset[] {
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
  const presets = factors.flatMap(([label, factor]): Preset[] => {
    const speed = scaled(now, factor);
    if (!speed) return [];
    return [{ label, ...speed, limit: now.source === "settings" && speed.limit === now.limit ? null : speed.limit }];
  });
  return faster ? [...presets, { label: "No throttle", delay_ms: 0, limit: null }] : presets;
}

export function describeSpeed({ delay_ms, limit }: Omit<Preset, "label">): string {
  if (delay_ms === 0) return "no throttle";
  return `delay ${delay_ms} ms${limit === null ? "" : `, limit ${limit.toLocaleString("en-US")}`}`;
}
