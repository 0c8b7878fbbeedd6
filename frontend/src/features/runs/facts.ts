import type { Run } from "@/api/client";
import { describeSpeed } from "@/features/throttle/speeds";
import { capitalized, count, percent, plural, qualified } from "@/lib/format";
import { COST_REASONS } from "./costLimits";
import { WAITING } from "./phases";

export function tableOf({ toast_of: main, schema, table, record }: Run): string {
  if (main) return `${qualified(main.schema, main.name)} (TOAST)`;
  if (table !== null) return schema === null ? table : qualified(schema, table);
  return record ? "Table not found" : "Table name not known";
}

export function commandOf({ kind, started_by }: Run): string {
  if (started_by?.startsWith("autovacuum")) return kind === "analyze" ? "autoanalyze" : "autovacuum";
  return { vacuum: "VACUUM", vacuum_full: "VACUUM FULL", repack: "REPACK", analyze: "ANALYZE" }[kind];
}

const THRESHOLD_NAMES: Record<string, string> = {
  dead_tuples: "dead rows",
  inserts: "inserted rows",
  xid_age: "XID age",
  multixact_age: "multixact age",
};

/** Says which thresholds started an autovacuum. It is empty where the server does not report them. */
export function whyStarted({ record }: Run): string {
  const names = record?.triggers?.map((trigger) => THRESHOLD_NAMES[trigger] ?? trigger) ?? [];
  return names.length ? `The table had passed its threshold for ${names.join(" and ")}.` : "";
}

const COST_SOURCES = {
  settings: "",
  override: ", set by hand",
  failsafe: ", because of the wraparound failsafe",
  adaptive: "",
};

function describeDelay({ cost, cost_limits: limits, record }: Run): string | null {
  if (cost?.reason) {
    const limit = cost.source === "override" ? "; the delay was set by hand, and the limit" : ",";
    return `${describeSpeed(cost)}${limit} adapted because ${COST_REASONS[cost.reason]}`;
  }
  if (cost) return describeSpeed(cost) + COST_SOURCES[cost.source];
  if (record?.cost_delay_ms == null || record.cost_limit === null) return null;
  const speed = describeSpeed({ delay_ms: record.cost_delay_ms, limit: record.cost_limit });
  if (record.cost_overridden) return `its speed was changed by hand, and it ended with ${speed}`;
  return limits.length > 0 ? `its cost limit was adaptive, and it ended with ${speed}` : speed;
}

function describeSleep(run: Run): string | null {
  const { sleep } = run;
  const delay = describeDelay(run);
  // The verdict covers the whole run, whereas this figure starts again when the speed is changed.
  const repeatsVerdict = run.slowness?.verdict?.cause === "throttle" && run.cost?.source !== "override";
  if (!sleep || sleep.share < 0.01 || repeatsVerdict) return delay && `${capitalized(delay)}.`;
  const asleep = `Asleep ${sleep.measured ? "" : "about "}${percent(sleep.share)} of the time`;
  return delay ? `${asleep} (${delay}).` : `${asleep}, for the cost-based delay.`;
}

/** Returns sentences on what shapes the run's speed, each only where the server gave evidence for it. */
export function factsOf(run: Run, requestedWorkers: number | null = null): string[] {
  const { counters, unsampled_indexes: unsampled } = run;
  const facts = [describeSleep(run)];
  if (counters.workers_planned) {
    const requested = requestedWorkers === null ? "" : `${count(requestedWorkers)} requested, `;
    const launched = count(counters.workers_launched ?? 0);
    facts.push(`Parallel workers: ${requested}${count(counters.workers_planned)} planned, ${launched} launched.`);
  }
  if (counters.dead_items) {
    const filled = counters.memory_share ?? 0;
    const memory = filled >= 0.01 ? `, filling ${percent(filled)} of its memory` : "";
    facts.push(`${plural(counters.dead_items, "dead row")} collected${memory}.`);
  }
  if (run.sources.includes("record") && !run.lanes_exact && run.kind === "vacuum")
    facts.push("Some of its earliest bars are missing, or are approximate.");
  if (unsampled) facts.push(`${plural(unsampled, "index was", "indexes were")} vacuumed between two samples.`);
  if (run.start_uncertain)
    facts.push("Its time counts from the start of its statement, which may include other tables.");
  return facts.filter((fact) => fact !== null);
}

/** Names the one index that a parallel vacuum is still waiting for, if it has come to that. */
export function lastIndexFact({ leader, workers: [worker, another] }: Run): string | null {
  return leader?.phase === WAITING && worker?.index && !another ? `Only ${worker.index} is left.` : null;
}
