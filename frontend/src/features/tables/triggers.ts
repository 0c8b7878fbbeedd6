import type { Schemas, Table } from "@/api/client";

export interface NamedTrigger {
  name: keyof Schemas["Triggers"];
  counts: string;
  starts: string;
  value: number;
  /** The least count that fires it. */
  firesAt: number;
  share: number;
}

export const TRIGGER_WORDS = {
  vacuum: { counts: "dead rows", starts: "vacuum" },
  insert: { counts: "inserted rows", starts: "vacuum" },
  analyze: { counts: "changed rows", starts: "ANALYZE" },
} as const;

export function triggerOf(table: Table, name: NamedTrigger["name"]): NamedTrigger | null {
  const { value, threshold } = table.triggers[name];
  if (value === null || threshold === null) return null;
  const firesAt = Math.floor(threshold) + 1;
  return { name, ...TRIGGER_WORDS[name], value, firesAt, share: value / firesAt };
}

export function nearestTrigger(table: Table): NamedTrigger | null {
  const found = (["vacuum", "insert", "analyze"] as const).flatMap((name) => triggerOf(table, name) ?? []);
  return found.toSorted((a, b) => b.share - a.share)[0] ?? null;
}

export function triggerColor(table: Table, { share }: NamedTrigger): string | undefined {
  if (share >= 1) return "var(--caution)";
  return table.autovacuum_off ? "var(--mantine-color-dimmed)" : undefined;
}
