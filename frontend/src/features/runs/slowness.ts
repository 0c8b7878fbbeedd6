import type { Schemas } from "@/api/client";
import { factor, roughly } from "@/lib/format";

type Slowness = Schemas["Slowness"];

export const PARTS = {
  work: { label: "Work", color: "#64748b" },
  throttle: { label: "Throttle sleep", color: "#0ea5e9" },
  io: { label: "I/O waits", color: "#14b8a6" },
  wal: { label: "WAL waits", color: "#84cc16" },
  lock: { label: "Lock waits", color: "#f97316" },
  pin: { label: "Buffer pin waits", color: "#ec4899" },
  passes: { label: "Repeated passes", color: "#a78bfa" },
  unsplit: { label: "Not observed", color: "var(--line)" },
} as const;

export type Part = keyof typeof PARTS;

export const partsOf = ({ seconds }: Slowness): [Part, number][] =>
  (Object.keys(PARTS) as Part[]).flatMap((part) => (seconds[part] ? [[part, seconds[part]]] : []));

/** The largest part's fix, and what it would gain. */
export function remedyOf({ verdict }: Slowness): string {
  if (!verdict) return "";
  const gain =
    verdict.speedup && verdict.speedup >= 1.05 && ` That makes it up to ${factor(verdict.speedup)} times as fast.`;
  return verdict.hint + (gain || "");
}

export function rangeOf({ low, high }: Schemas["Remaining"]): string {
  const [least, most] = [roughly(low), roughly(high)];
  return least === most ? "" : `${least} to ${most}`;
}
