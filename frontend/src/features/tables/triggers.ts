import type { Schemas, Table } from "@/api/client";

export type TriggerProgress = Schemas["TriggerProgress"];

/** What each of autovacuum's triggers counts, and the command that it starts. */
export const TRIGGER_LABELS = {
  vacuum: { counts: "dead rows", command: "Vacuum" },
  insert: { counts: "inserted rows", command: "Vacuum" },
  analyze: { counts: "changed rows", command: "ANALYZE" },
} as const;

export function triggerColor(table: Table, trigger: TriggerProgress): string | undefined {
  if (trigger.exceeded) return "var(--caution)";
  return table.autovacuum_off ? "var(--mantine-color-dimmed)" : undefined;
}
