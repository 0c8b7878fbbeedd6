import type { Schemas } from "@/api/client";
import { bytes, count, percent, plural } from "@/lib/format";

type WorkerPlan = Schemas["WorkerPlan"];

export interface Explanation {
  headline: string;
  detail: string;
}

/** Below this speedup, the headline says that more workers would barely help. */
const MIN_USEFUL_SPEEDUP = 1.15;

const workers = (number: number): string => (number ? plural(number, "worker") : "no workers");

function describeCap(plan: WorkerPlan, cap: Schemas["WorkerLimit"]): string {
  if (cap.name === "vacuum_index_cleanup") return `${cap.name} is off`;
  if (cap.name === "max_worker_processes") return `${cap.name} leaves room for ${count(cap.workers)}`;
  if (cap.name !== "indexes") return `${cap.name} is ${count(cap.workers)}`;
  const indexes = plural(plan.large_indexes, "index", "indexes");
  return `the table has ${indexes} of ${bytes(plan.min_index_bytes)} or more (not counting BRIN), and the leader process vacuums one index itself`;
}

export function describeIndexWorkers(plan: WorkerPlan): Explanation {
  const bindingCaps = plan.caps.filter((cap) => cap.workers === plan.launched).map((cap) => describeCap(plan, cap));
  const usable = plan.caps.find((cap) => cap.name === "indexes")?.workers ?? 0;
  const sentences = [
    `That is because ${bindingCaps.join(", and ")}.`,
    plan.planned > plan.launched && `Autovacuum would ask for ${count(plan.planned)}.`,
    usable > plan.planned && `The indexes could keep ${workers(usable)} busy.`,
    plan.launched > 0 && "It gets fewer while other queries use the server's parallel workers.",
    plan.other_methods.length > 0 &&
      `The ${plan.other_methods.join(" and ")} indexes are not counted, and may add workers.`,
  ];
  return {
    headline: `Autovacuum would use ${workers(plan.launched)}${plan.heap ? " on its indexes" : ""}.`,
    detail: sentences.filter(Boolean).join(" "),
  };
}

export function describeHeapWorkers({ enabled, launched, limit }: Schemas["HeapPlan"]): Explanation {
  const maxWorkers = launched ? `up to ${workers(launched)}` : "no workers";
  const limitedBy = limit === "size" ? "the table's size" : limit;
  if (!enabled) {
    return {
      headline: "Its heap gets no workers.",
      detail: `pgvac.parallel_heap is off. With it on, the heap would get ${maxWorkers}, limited by ${limitedBy}.`,
    };
  }
  const caveat = launched ? " A phase that can skip most pages gets fewer." : "";
  return { headline: `Its heap gets ${maxWorkers}.`, detail: `The number is limited by ${limitedBy}.${caveat}` };
}

export function describeSpeedup(gain: Schemas["ParallelGain"]): Explanation {
  const speedup = `${gain.most_speedup.toFixed(gain.most_speedup < 2 ? 2 : 1)}×`;
  const bestCase = gain.most_speedup < 1.005 ? "no faster" : `at most ${speedup} as fast`;
  const cause = {
    cost_limit: `It slept for ${percent(gain.asleep_share)} of its time on indexes, and all workers share one cost limit, so raise that limit first.`,
    heap: "Most of the remaining time would be spent on the heap.",
    largest_index: "One index takes longest, and workers cannot split an index.",
    workers: "Each worker needs a free CPU core for that.",
  }[gain.bound_by];
  const moreIo =
    gain.sleeps_overlap && gain.asleep_share > 0.5
      ? " Each worker would get the whole cost limit, so its I/O would rise as much."
      : "";
  return {
    headline:
      gain.most_speedup < MIN_USEFUL_SPEEDUP
        ? "More workers would barely help."
        : `More workers could make it up to ${speedup} as fast.`,
    detail: `The last autovacuum ran with ${workers(gain.workers_launched)}. With ${workers(gain.workers)} it would have been ${bestCase}. ${cause}${moreIo}`,
  };
}
