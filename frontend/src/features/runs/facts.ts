import type { Run } from "@/api/client";
import { describeSpeed } from "@/features/throttle/speeds";
import { capitalized, count, percent, plural, qualified } from "@/lib/format";
import { WAITING } from "./phases";

export function tableOf(run: Run): string {
  if (run.toast_of) return `${qualified(run.toast_of.schema, run.toast_of.name)} (TOAST)`;
  return run.schema !== null && run.table !== null
    ? qualified(run.schema, run.table)
    : run.record
      ? (run.table ?? "No such table")
      : "Table not yet named";
}

/** A name that could not be resolved has no OID. */
export const hasTable = (run: Run): boolean => run.table !== null && !run.table_id.endsWith("-0");

export const workersOf = ({ record, lanes }: Run): number | null =>
  record?.workers_launched ?? (lanes[0]?.spans.length ? lanes.length - 1 : null);

export function commandOf({ kind, started_by }: Run): string {
  if (started_by?.startsWith("autovacuum")) return kind === "analyze" ? "autoanalyze" : "autovacuum";
  return { vacuum: "VACUUM", vacuum_full: "VACUUM FULL", analyze: "ANALYZE" }[kind];
}

const TRIGGERS: Record<string, string> = {
  dead_tuples: "dead rows",
  inserts: "inserted rows",
  xid_age: "XID age",
  multixact_age: "multixact age",
};

export const triggersOf = (triggers: string[]): string => triggers.map((name) => TRIGGERS[name] ?? name).join(" and ");

function throttleOf({ cost, record }: Run): string | null {
  if (cost)
    return describeSpeed(cost) + { settings: "", override: ", set by hand", failsafe: ", as a failsafe" }[cost.source];
  if (record?.cost_delay_ms == null || record.cost_limit === null) return null;
  const speed = describeSpeed({ delay_ms: record.cost_delay_ms, limit: record.cost_limit });
  return record.cost_overridden ? `its speed was changed by hand, and it ended with ${speed}` : speed;
}

/** Sentences on what shapes this run's speed, each only where the server gave evidence for it. */
export function factsOf(run: Run, asked: number | null): string[] {
  const { sleep, counters, workers } = run;
  const facts = [];
  // The verdict gives the share of the whole run, and this one counts from a change of speed.
  const told = run.slowness?.verdict?.cause === "throttle" && run.cost?.source !== "override";
  const asleep =
    sleep &&
    !told &&
    sleep.share >= 0.01 &&
    `Asleep ${sleep.measured ? "" : "about "}${percent(sleep.share)} of the time`;
  const throttle = throttleOf(run);
  if (asleep) facts.push(throttle ? `${asleep} (${throttle}).` : `${asleep}, throttled by the cost limit.`);
  else if (throttle) facts.push(`${capitalized(throttle)}.`);
  if (counters.workers_planned) {
    const wanted = asked === null ? "" : `${count(asked)} asked for, `;
    facts.push(
      `Workers: ${wanted}${count(counters.workers_planned)} planned, ${count(counters.workers_launched ?? 0)} launched.`,
    );
  }
  if (counters.dead_items) {
    const memory = counters.memory_share === null ? "" : ` (${percent(counters.memory_share)} of its memory)`;
    facts.push(`${plural(counters.dead_items, "dead row")} collected${memory}.`);
  }
  if (run.ended_at === null && run.leader?.phase === WAITING && workers.length === 1 && workers[0]?.index) {
    facts.push(`Only ${workers[0].index} is left.`);
  }
  const drawn = new Set(run.lanes.flatMap(({ spans }) => spans.map((span) => span.index_oid)));
  const undrawn = run.indexes.filter(({ oid }) => !drawn.has(oid)).length;
  if (run.sources.includes("record") && !run.lanes_exact && run.kind === "vacuum")
    facts.push("Some of its earliest bars are missing, or come from samples.");
  if (!run.record && run.per_process && counters.index_passes && undrawn)
    facts.push(`${plural(undrawn, "index", "indexes")} passed between samples.`);
  if (run.start_uncertain) facts.push("Timed from the start of its statement, which may have done other tables first.");
  return facts;
}
