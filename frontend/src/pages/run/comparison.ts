import type { Run } from "@/api/client";
import { workersOf } from "@/features/runs/facts";
import { WAITING } from "@/features/runs/phases";
import { PARTS, type Part } from "@/features/runs/slowness";
import { bytes, count, duration, factor, secondsBetween } from "@/lib/format";

export interface Row {
  label: string;
  values: [number | null, number | null];
  format: (value: number) => string;
}

type Measure = [label: string, of: (run: Run) => number | null | undefined, format?: Row["format"]];

/** By the leader's clock, whose wait for its workers belongs to the phase before it. */
export function secondsIn(phase: string, { lanes }: Pick<Run, "lanes">): number | null {
  let current = "";
  const spans = lanes[0]?.spans ?? [];
  const own = spans.filter((span) => {
    if (span.phase !== WAITING) current = span.phase;
    return current === phase;
  });
  return spans.length ? own.reduce((sum, span) => sum + secondsBetween(span.started_at, span.ended_at), 0) : null;
}

const time = (seconds: number): string => (seconds ? duration(seconds) : "none");
// A part that is absent is nil only if all of the time was observed.
const part = (name: Part): Measure => [
  PARTS[name].label,
  ({ slowness }) => slowness && (slowness.seconds[name] ?? (slowness.seconds.unsplit ? null : 0)),
  time,
];

const MEASURES: Measure[] = [
  ["Took", (run) => run.seconds, duration],
  ["Scanning the heap", (run) => secondsIn("scanning heap", run), time],
  ["Vacuuming indexes", (run) => secondsIn("vacuuming indexes", run), time],
  ["Vacuuming the heap", (run) => secondsIn("vacuuming heap", run), time],
  ...(["throttle", "io", "wal", "lock", "pin", "passes"] as const).map(part),
  ["Workers", workersOf],
  ["Cost delay", (run) => run.record?.cost_delay_ms, (ms) => `${ms} ms`],
  ["Cost limit", (run) => (run.record?.cost_delay_ms ? run.record.cost_limit : null)],
  ["Index passes", (run) => run.counters.index_passes],
  ["Rows removed", (run) => run.record?.tuples_removed],
  ["Pages scanned", (run) => run.record?.pages_scanned],
  ["Buffers dirtied", (run) => run.record?.buffer_dirtied],
  ["WAL written", (run) => run.record?.wal_bytes, bytes],
];

export const rowsOf = (one: Run, other: Run): Row[] =>
  MEASURES.map(
    ([label, of, format = count]): Row => ({ label, format, values: [of(one) ?? null, of(other) ?? null] }),
  ).filter(({ values }) => values.some(Boolean));

export function changeOf([before, after]: Row["values"]): string {
  // Beside a run that was skipped or cut short, a factor says nothing.
  if (before === null || after === null || !before || after > before * 1000) return "";
  const share = Math.round((after / before - 1) * 100);
  return share === 0
    ? "same"
    : share >= 200
      ? `× ${factor(after / before)}`
      : `${share > 0 ? "+" : "−"}${Math.abs(share)}%`;
}

type Compared = Pick<Run, "seconds" | "outcome" | "record" | "table_id">;

export function verdictOf(earlier: Compared, later: Compared): string {
  if (!earlier.seconds || !later.seconds) return "The time of one of these runs is unknown.";
  if ([earlier, later].some(({ outcome }) => outcome !== null && outcome !== "succeeded"))
    return "One of these runs did not finish, so their times do not compare.";
  const ratio = earlier.seconds / later.seconds;
  const speed =
    ratio >= 1.05
      ? `was ${factor(ratio)} times as fast`
      : ratio <= 1 / 1.05
        ? `took ${factor(1 / ratio)} times as long`
        : "took about as long";
  const [had, has] = [earlier, later].map(({ record }) => record?.tuples_removed);
  const unlike = had != null && has != null && Math.abs(had - has) > 0.2 * Math.max(had, has);
  const caveat =
    earlier.table_id !== later.table_id
      ? " They are of different tables."
      : unlike
        ? ` It removed ${count(has)} rows, against ${count(had)}.`
        : "";
  return `The later run ${speed}.${caveat}`;
}
