import type { Schemas } from "@/api/client";
import { factor, roughly } from "@/lib/format";

type Slowness = Schemas["Slowness"];

export const TIME_PARTS = {
  work: { label: "Work", color: "#64748b" },
  throttle: { label: "Cost-based delay", color: "#0ea5e9" },
  io: { label: "I/O waits", color: "#14b8a6" },
  wal: { label: "WAL waits", color: "#84cc16" },
  lock: { label: "Lock waits", color: "#f97316" },
  pin: { label: "Buffer pin waits", color: "#ec4899" },
  passes: { label: "Repeated index passes", color: "#a78bfa" },
  unsplit: { label: "Not observed", color: "var(--line)" },
} as const;

export type TimePart = keyof typeof TIME_PARTS;

export const timePartsOf = ({ seconds }: Slowness): [TimePart, number][] =>
  (Object.keys(TIME_PARTS) as TimePart[]).flatMap((part) => (seconds[part] ? [[part, seconds[part]]] : []));

/** Says how to shorten the largest part of the time, and what that would gain. */
export function describeRemedy({ verdict }: Slowness): string {
  if (!verdict) return "";
  const gain =
    verdict.speedup &&
    verdict.speedup >= 1.05 &&
    ` Without that time, it would be up to ${factor(verdict.speedup)} times as fast.`;
  return verdict.hint + (gain || "");
}

export function rangeOf({ low, high }: Schemas["Remaining"]): string {
  const [shortest, longest] = [roughly(low), roughly(high)];
  return shortest === longest ? "" : `${shortest} to ${longest}`;
}
