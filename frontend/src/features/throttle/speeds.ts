import { count } from "@/lib/format";

/** A vacuum's cost-based delay: it sleeps for `delay_ms` each time its accumulated cost reaches `limit`. */
export interface Speed {
  delay_ms: number;
  limit: number;
}

export interface Preset {
  label: string;
  delay_ms: number;
  /** Null follows the settings. An autovacuum worker's limit then rises when other workers finish. */
  limit: number | null;
}

/** These are PostgreSQL's maximums for vacuum_cost_delay and vacuum_cost_limit. */
export const MAX_DELAY_MS = 100;
export const MAX_LIMIT = 10_000;

const FASTER = { "Up to twice as fast": 2, "Up to ten times as fast": 10 };
const SLOWER = { "Down to half the speed": 0.5, "Down to a tenth of the speed": 0.1 };
const NO_DELAY: Preset = { label: "No cost-based delay", delay_ms: 0, limit: null };
const FIRST_DELAYS: Preset[] = [
  { label: "Slightly slower", delay_ms: 2, limit: 2000 },
  { label: "Autovacuum's default speed", delay_ms: 2, limit: 200 },
  { label: "Much slower", delay_ms: 20, limit: 200 },
];

/**
 * Returns the speed that allows `factor` times as much work for each millisecond of sleep. It changes the delay as far
 * as PostgreSQL allows, and then the limit. Returns null if the limit would fall below 1.
 */
export function scaleSpeed(speed: Speed, factor: number): Speed | null {
  const delayMs = Math.min(speed.delay_ms / factor, MAX_DELAY_MS);
  const limit = (speed.limit * factor * delayMs) / speed.delay_ms;
  return limit < 0.999 ? null : { delay_ms: Number(delayMs.toPrecision(4)), limit: Math.round(limit) };
}

/** An adaptive limit, which has a reason, goes on adapting. Fixed at one moment, it could soon do the opposite. */
export function presetsOf(current: Speed & { source: string; reason?: string | null }, faster: boolean): Preset[] {
  if (current.delay_ms === 0) return FIRST_DELAYS;
  const presets = Object.entries(faster ? FASTER : SLOWER).flatMap(([label, factor]): Preset[] => {
    const speed = scaleSpeed(current, factor);
    if (!speed || (current.reason && speed.limit !== current.limit)) return [];
    const limitFollowsSettings = current.reason || (current.source === "settings" && speed.limit === current.limit);
    return [{ label, delay_ms: speed.delay_ms, limit: limitFollowsSettings ? null : speed.limit }];
  });
  return faster ? [...presets, NO_DELAY] : presets;
}

/** A null value follows the settings, and is left out. */
export function describeSpeed({ delay_ms, limit }: { delay_ms: number | null; limit: number | null }): string {
  if (delay_ms === 0) return "no cost-based delay";
  const parts = [delay_ms !== null && `cost delay ${delay_ms} ms`, limit !== null && `cost limit ${count(limit)}`];
  return parts.filter(Boolean).join(", ");
}
