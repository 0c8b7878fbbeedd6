import type { Run, Schemas } from "@/api/client";
import { count, plural, secondsBetween } from "@/lib/format";

export type Gap = Schemas["Gap"];
export type Entry = Run | Gap;

export const isGap = (entry: Entry): entry is Gap => "cause" in entry;

export const keyOf = (entry: Entry): string => (isGap(entry) ? `${entry.cause} ${entry.started_at}` : entry.id);

/** Newest first. A gap lies above the run that was the last before it. */
export function withGaps({ items, gaps }: { items: Run[]; gaps: Gap[] }): Entry[] {
  const at = (entry: Entry): string => (isGap(entry) ? entry.started_at : entry.observed_at);
  return [...gaps, ...items].sort((a, b) => secondsBetween(at(a), at(b)));
}

export function describeGap({ cause, lost_runs: lost }: Gap): { what: string; why: string } {
  if (lost === null)
    return { what: "Runs may be missing", why: "The server restarted or failed over, and its record began again." };
  return {
    what: `${plural(lost, "run")} of this server ${lost === 1 ? "is" : "are"} missing`,
    why:
      cause === "too_many"
        ? "The tables counted more vacuums between two sweeps than pgvac lists."
        : `The server overwrote ${lost === 1 ? "it" : `all ${count(lost)}`} before pgvac could read that far.`,
  };
}
