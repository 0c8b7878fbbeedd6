import type { Run, Schemas } from "@/api/client";
import { count, plural } from "@/lib/format";

export const WAITING = "waiting for workers";

// One colour for each phase, everywhere. Each carries white text at 4.5:1 or better.
const SCAN = "#2563eb";
const INDEXES = "#7c3aed";
const HEAP = "#0f766e";
const CLEANUP = "#b45309";
const SAMPLE = "#0e7490";
const OTHER = "#64748b";

interface Stage {
  label: string;
  color: string;
  phases: string[];
  estimated?: Schemas["StageView"]["stage"];
}

const STAGES: Record<Run["kind"], Stage[]> = {
  vacuum: [
    { label: "Scan heap", color: SCAN, phases: ["scanning heap"], estimated: "scan" },
    { label: "Indexes", color: INDEXES, phases: ["vacuuming indexes"], estimated: "indexes" },
    { label: "Vacuum heap", color: HEAP, phases: ["vacuuming heap"], estimated: "heap" },
    {
      label: "Clean up",
      color: CLEANUP,
      phases: ["cleaning up indexes", "truncating heap", "performing final cleanup"],
      estimated: "cleanup",
    },
  ],
  vacuum_full: [
    {
      label: "Rewrite heap",
      color: SCAN,
      phases: ["seq scanning heap", "writing new heap", "swapping relation files"],
    },
    { label: "Rebuild indexes", color: INDEXES, phases: ["rebuilding index"] },
    { label: "Clean up", color: CLEANUP, phases: ["performing final cleanup"] },
  ],
  analyze: [
    { label: "Sample rows", color: SAMPLE, phases: ["acquiring sample rows", "acquiring inherited sample rows"] },
    {
      label: "Compute statistics",
      color: HEAP,
      phases: ["computing statistics", "computing extended statistics", "finalizing analyze"],
    },
  ],
};

export const colorOf = (kind: Run["kind"], phase: string): string =>
  STAGES[kind].find((stage) => stage.phases.includes(phase))?.color ?? OTHER;

export const shareOf = (done: number | null, total: number | null): number | null =>
  done === null || !total ? null : Math.min(done / total, 1);

export interface StageState extends Stage {
  state: "ahead" | "active" | "paused" | "done" | "skipped";
  /** Of this stage alone, never of the run. Null where the server does not say. */
  share: number | null;
}

type Progress = Pick<Run, "kind" | "phase" | "counters" | "indexes" | "table">;

export function stagesOf({ kind, phase, counters, indexes, table }: Progress): StageState[] {
  const unindexed = kind === "vacuum" && table !== null && indexes.length === 0;
  const stages = STAGES[kind].filter(({ color }) => !unindexed || (color !== INDEXES && color !== HEAP));
  const current = stages.findIndex((stage) => stage.phases.includes(phase));
  const scanned = shareOf(counters.heap_blocks_scanned, counters.heap_blocks_total);
  const shares: Record<string, number | null> = {
    "vacuuming indexes": shareOf(counters.indexes_processed, counters.indexes_total),
    "cleaning up indexes": shareOf(counters.indexes_processed, counters.indexes_total),
    "vacuuming heap": shareOf(counters.heap_blocks_vacuumed, counters.heap_blocks_total),
  };
  return stages.map((stage, position) => {
    if (position === current)
      return { ...stage, state: "active", share: position === 0 ? scanned : (shares[phase] ?? null) };
    if (position > current) return { ...stage, state: "ahead", share: 0 };
    if (kind !== "vacuum") return { ...stage, state: "done", share: 1 };
    // With its memory full, a vacuum leaves the scan, empties the indexes, and comes back.
    if (position === 0 && scanned !== null && scanned < 1) return { ...stage, state: "paused", share: scanned };
    if (position > 0 && current === stages.length - 1 && counters.index_passes === 0)
      return { ...stage, state: "skipped", share: 0 };
    return { ...stage, state: "done", share: 1 };
  });
}

/** What the run is doing, as the rest of a sentence. */
export function activityOf({ phase, counters }: Pick<Run, "phase" | "counters">): string {
  const { indexes_total: total, indexes_processed: processed, index_passes: passes } = counters;
  const parts = [phase];
  if (total !== null && processed !== null && phase.endsWith("indexes"))
    parts.push(`${count(processed)} of ${count(total)} done`);
  if (passes && phase === "vacuuming indexes") parts.push(`pass ${count(passes + 1)}`);
  else if (passes && phase === "scanning heap") parts.push(`after ${plural(passes, "index pass", "index passes")}`);
  return parts.join(", ");
}

/** A wait that a person may have to end. Sleeping and I/O come and go too fast to be worth a word. */
export function blockedOn(waitEvent: string | null): string | null {
  if (waitEvent?.startsWith("Lock:") || waitEvent === "Timeout:VacuumTruncate") return "lock wait";
  return waitEvent?.startsWith("BufferPin:") ? "pin wait" : null;
}
