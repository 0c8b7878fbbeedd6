import type { Schemas } from "@/api/client";
import { distant } from "@/lib/format";

export type Runway = Schemas["TimeToWraparound"];

export const COUNTERS: Record<Runway["counter"], string> = {
  xid: "Transaction IDs",
  multixact: "Multixact IDs",
  members: "Multixact members",
};

export const STATES = {
  routine: { label: "Routine", tone: "good", color: undefined },
  behind: { label: "Behind", tone: "caution", color: "var(--caution)" },
  failsafe: { label: "Failsafe", tone: "trouble", color: "var(--trouble)" },
  stopped: { label: "Stopped", tone: "trouble", color: "var(--trouble)" },
} as const;

export const leftOf = (runway: Runway): number | null => runway.milestones.at(-1)?.seconds ?? null;

/** Whether the freezing that is due takes over half of the time that is left. */
export const isTight = ({ freezing }: Runway): boolean =>
  freezing?.left_seconds != null && freezing.seconds > freezing.left_seconds / 2;

/** The one in the worst state, or else the one that runs out first. */
export function worstOf(runways: Runway[]): Runway | undefined {
  const rank = (runway: Runway): number =>
    Math.max(Object.keys(STATES).indexOf(runway.state ?? "routine"), isTight(runway) ? 1.5 : 0);
  const left = (runway: Runway): number => leftOf(runway) ?? Number.MAX_VALUE;
  return runways.toSorted((a, b) => rank(b) - rank(a) || left(a) - left(b))[0];
}

export function verdictOf(runway: Runway): string {
  const [name, left, { state, freezing }] = [COUNTERS[runway.counter], leftOf(runway), runway];
  if (state === "stopped") return `${name} have run out: the server refuses new ones.`;
  const needs = freezing ? `, and the freezing that is due needs ${distant(freezing.seconds)}` : "";
  const limit = left === null ? "they are not being used up at present" : `the limit is ${distant(left)} away`;
  if (state === "routine" && !isTight(runway))
    return `Freezing keeps up. With no more of it, ${left === null ? "nothing would run out at the present pace" : `${name.charAt(0).toLowerCase()}${name.slice(1)} would last ${distant(left)}`}.`;
  return `${name} are ${state === "failsafe" ? "past the failsafe age" : "running short"}: ${limit}${needs}.`;
}
