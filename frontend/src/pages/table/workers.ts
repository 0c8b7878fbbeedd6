import type { Schemas } from "@/api/client";
import { bytes, count, percent, plural } from "@/lib/format";

type Plan = Schemas["WorkerPlan"];

const LITTLE_GAIN = 1.15;

function limitOf(plan: Plan, { name, workers }: Schemas["Cap"]): string {
  if (name === "vacuum_index_cleanup") return `${name} is off`;
  if (name === "max_worker_processes") return `${name} leaves room for ${count(workers)}`;
  if (name !== "indexes") return `${name} is ${count(workers)}`;
  const large = plural(plan.large_indexes, "index", "indexes");
  return `it has ${large} of ${bytes(plan.min_index_bytes)} or more, BRIN aside, and the leader takes one`;
}

export function describePlan(plan: Plan): { what: string; why: string } {
  const limits = plan.caps.filter(({ workers }) => workers === plan.launched).map((cap) => limitOf(plan, cap));
  const possible = plan.large_indexes - 1;
  const why = [
    `That is because ${limits.join(", and ")}.`,
    plan.planned > plan.launched && `It would plan ${count(plan.planned)}.`,
    possible > plan.planned && `Its indexes could use ${count(possible)}.`,
    plan.launched > 0 && "It gets fewer while other work holds the server's workers.",
    plan.other_methods.length > 0 &&
      `Its ${plan.other_methods.join(" and ")} indexes are not counted, and may add more.`,
  ];
  const what = `Autovacuum would use ${plan.launched ? plural(plan.launched, "worker") : "no workers"}${plan.heap ? " on its indexes" : ""}.`;
  return { what, why: why.filter(Boolean).join(" ") };
}

export function describeHeap({ enabled, launched, limit }: Schemas["HeapPlan"]): { what: string; why: string } {
  const most = launched ? `up to ${plural(launched, "worker")}` : "no workers";
  const cause = limit === "size" ? "the table's size" : limit;
  if (!enabled) {
    return {
      what: "Its heap gets no workers.",
      why: `The server has pgvac.parallel_heap off. With it on, the heap would get ${most}, limited by ${cause}.`,
    };
  }
  const fewer = launched ? " A phase that can skip most pages gets fewer." : "";
  return { what: `Its heap gets ${most}.`, why: `That is limited by ${cause}.${fewer}` };
}

export function describeGain(gain: Schemas["Gain"]): { what: string; why: string } {
  const had = gain.workers_launched ? `with ${plural(gain.workers_launched, "worker")}` : "with no workers";
  const factor = `${gain.most_speedup.toFixed(gain.most_speedup < 2 ? 2 : 1)}×`;
  const bound = `With ${plural(gain.workers, "worker")} it could have been ${factor === "1.00×" ? "no faster" : `at most ${factor} as fast`}.`;
  const little = gain.most_speedup < LITTLE_GAIN;
  if (gain.bound_by === "cost_limit") {
    return {
      what: little
        ? "The cost limit leaves little for more workers to win."
        : "The cost limit caps what workers can win.",
      why: `Its last autovacuum, ${had}, slept for ${percent(gain.asleep_share)} of its time on indexes, and workers share one budget. ${bound} Raise the cost limit first.`,
    };
  }
  const cause = {
    heap: "Most of that time would be work on the heap.",
    largest_index: "Its slowest index cannot be split.",
    workers: "That takes a free core for each.",
  }[gain.bound_by];
  return {
    what: little ? "More workers would win little." : `Workers could make it up to ${factor} as fast.`,
    why: `Its last autovacuum ran ${had}. ${bound} ${cause}`,
  };
}
