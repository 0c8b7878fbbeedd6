import type { Run, Schemas } from "@/api/client";
import { secondsBetween } from "@/lib/format";

type Lane = Schemas["LaneView"];

export const pidsOf = (lane: Lane): number[] => [...new Set(lane.spans.map(({ pid }) => pid))];

/**
 * Labels a lane with the pid of the moment shown, which is `at` seconds into a replay or else the present. PostgreSQL
 * launches new workers for each parallel phase, so no one pid stands for a whole lane.
 */
export function laneNote(run: Pick<Run, "started_at" | "ended_at">, lane: Lane, at?: number): string {
  if (at !== undefined) {
    const begun = lane.spans.findLast((span) => secondsBetween(run.started_at, span.started_at) <= at);
    const isAlive = lane.spans.some(
      (span) => span.pid === begun?.pid && secondsBetween(run.started_at, span.ended_at) >= at,
    );
    return isAlive ? String(begun?.pid) : "";
  }
  if (run.ended_at === null && lane.pid !== null) return String(lane.pid);
  const pids = pidsOf(lane);
  return pids.length > 1 ? `${pids.length} pids` : pids.join();
}
