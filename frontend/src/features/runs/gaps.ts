import type { Run, Schemas } from "@/api/client";
import { plural, secondsBetween } from "@/lib/format";

export type Gap = Schemas["Gap"];
export type RunOrGap = Run | Gap;

export const isGap = (entry: RunOrGap): entry is Gap => "cause" in entry;

export const rowKey = (entry: RunOrGap): string => (isGap(entry) ? `${entry.cause} ${entry.started_at}` : entry.id);

/** Sorts runs and gaps newest first, so that a gap lies above the last run before it. */
export function withGaps({ items, gaps }: { items: Run[]; gaps: Gap[] }): RunOrGap[] {
  const at = (entry: RunOrGap): string => (isGap(entry) ? entry.started_at : entry.observed_at);
  return [...gaps, ...items].sort((a, b) => secondsBetween(at(a), at(b)));
}

export function describeGap({ cause, lost_runs: lost }: Gap): { what: string; why: string } {
  if (lost === null)
    return {
      what: "Runs may be missing",
      why: "The server restarted or failed over, which emptied its history buffer.",
    };
  return {
    what: `${plural(lost, "run")} of this server ${lost === 1 ? "is" : "are"} missing`,
    why:
      cause === "too_many"
        ? "The tables' statistics counted more new vacuums than pgvac lists at once."
        : `The server's history buffer overwrote ${lost === 1 ? "it" : "them"} before pgvac had read that far.`,
  };
}
