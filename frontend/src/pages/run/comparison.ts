import type { Run } from "@/api/client";
import { TIME_PARTS, type TimePart } from "@/features/runs/slowness";
import { bytes, count, duration, factor, secondsBetween } from "@/lib/format";

export interface ComparisonRow {
  label: string;
  values: [earlier: number | null, later: number | null];
  format: (value: number) => string;
}

type Measure = [label: string, read: (run: Run) => number | null | undefined, format?: ComparisonRow["format"]];

const SAME_WITHIN = 1.05;
const DIFFERENT_WORK_FRACTION = 0.2;

const durationOrNone = (seconds: number): string => (seconds ? duration(seconds) : "none");

const phase = (label: string, name: string): Measure => [
  label,
  ({ phase_seconds: seconds }) => seconds && (seconds[name] ?? 0),
  durationOrNone,
];

// An absent part is zero only if all of the run's time was observed.
const timePart = (name: TimePart): Measure => [
  TIME_PARTS[name].label,
  ({ slowness }) => slowness && (slowness.seconds[name] ?? (slowness.seconds.unsplit ? null : 0)),
  durationOrNone,
];

const MEASURES: Measure[] = [
  ["Duration", (run) => run.seconds, duration],
  phase("Scanning the heap", "scanning heap"),
  phase("Vacuuming indexes", "vacuuming indexes"),
  phase("Vacuuming the heap", "vacuuming heap"),
  ...(["throttle", "io", "wal", "lock", "pin", "passes"] as const).map(timePart),
  ["Parallel workers", (run) => run.workers_launched],
  ["Cost delay setting", (run) => run.record?.cost_delay_ms, (ms) => `${ms} ms`],
  ["Cost limit setting", (run) => (run.record?.cost_delay_ms ? run.record.cost_limit : null)],
  ["Index passes", (run) => run.counters.index_passes],
  ["Rows removed", (run) => run.record?.tuples_removed],
  ["Pages scanned", (run) => run.record?.pages_scanned],
  ["Buffers dirtied", (run) => run.record?.buffer_dirtied],
  ["WAL written", (run) => run.record?.wal_bytes, bytes],
];

export const comparisonRows = (earlier: Run, later: Run): ComparisonRow[] =>
  MEASURES.map(
    ([label, read, format = count]): ComparisonRow => ({
      label,
      format,
      values: [read(earlier) ?? null, read(later) ?? null],
    }),
  ).filter(({ values }) => values.some(Boolean));

export function describeChange([before, after]: ComparisonRow["values"]): string {
  // A factor above 1,000 comes from a run that was skipped or cut short, and says nothing.
  if (!before || after === null || after > before * 1000) return "";
  const percentChange = Math.round((after / before - 1) * 100);
  if (percentChange === 0) return "same";
  if (percentChange >= 200) return `× ${factor(after / before)}`;
  return `${percentChange > 0 ? "+" : "−"}${Math.abs(percentChange)}%`;
}

type ComparedRun = Pick<Run, "seconds" | "seconds_at_least" | "ended_between" | "outcome" | "record" | "table_id">;

function describeSpeedup(speedup: number): string {
  if (speedup >= SAME_WITHIN) return `was ${factor(speedup)} times as fast`;
  return speedup <= 1 / SAME_WITHIN ? `took ${factor(1 / speedup)} times as long` : "took about as long";
}

function caveat(earlier: ComparedRun, later: ComparedRun): string {
  if (earlier.table_id !== later.table_id) return " The runs are of different tables.";
  const [before, after] = [earlier, later].map(({ record }) => record?.tuples_removed);
  if (before == null || after == null) return "";
  const differ = Math.abs(before - after) > DIFFERENT_WORK_FRACTION * Math.max(before, after);
  return differ ? ` It removed ${count(after)} rows, and the earlier run ${count(before)}.` : "";
}

/** A run that was lost from sight has only the duration that was sampled. */
function isCutShort({ seconds, seconds_at_least: atLeast, ended_between: bounds }: ComparedRun): boolean {
  return Boolean(
    atLeast && bounds && secondsBetween(bounds.started_at, bounds.ended_at) > Math.max(1, (seconds ?? 0) / 20),
  );
}

function whyIncomparable(...runs: ComparedRun[]): string | null {
  if (runs.some(({ outcome }) => outcome !== null && outcome !== "succeeded"))
    return "One of these runs did not finish, so their durations cannot be compared.";
  if (runs.some(({ outcome }) => outcome === null))
    return "It is unknown whether one of these runs finished, so their durations cannot be compared.";
  return runs.some((run) => !run.seconds || isCutShort(run)) ? "The duration of one of these runs is unknown." : null;
}

export function summarizeComparison(earlier: ComparedRun, later: ComparedRun): string {
  const speedup = (earlier.seconds ?? 0) / (later.seconds ?? 0);
  return whyIncomparable(earlier, later) ?? `The later run ${describeSpeedup(speedup)}.${caveat(earlier, later)}`;
}
