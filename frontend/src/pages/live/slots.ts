import type { Run } from "@/api/client";
import { secondsBetween } from "@/lib/format";

/** A place on the screen. Runs come and go in it, so that the cards around it stay where they are. */
export interface Slot {
  key: string;
  run: Run;
  endedAtMs: number | null;
}

const LOOK_AT_THE_END_MS = 3000;
const KEEP_LAST_MS = 6000;
const KEEP_BETWEEN_MS = 20_000;

export function assignSlots(slots: Slot[], running: Run[], nowMs: number): Slot[] {
  const unplaced = new Map(running.map((run) => [run.id, run]));
  const next = slots.map((slot): Slot => {
    const run = unplaced.get(slot.run.id);
    unplaced.delete(slot.run.id);
    if (run) return { ...slot, run, endedAtMs: null };
    return slot.endedAtMs === null
      ? { ...slot, run: { ...slot.run, ended_at: slot.run.observed_at }, endedAtMs: nowMs }
      : slot;
  });
  const endedFor = ({ endedAtMs }: Slot): number => (endedAtMs === null ? -1 : nowMs - endedAtMs);
  // The end of a run stays on show for a moment, though never for longer than the run lasted.
  const free = (slot: Slot): boolean =>
    endedFor(slot) >= Math.min(LOOK_AT_THE_END_MS, secondsBetween(slot.run.started_at, slot.run.observed_at) * 1000);
  for (const run of unplaced.values()) {
    const position = next.findIndex(free);
    next[position < 0 ? next.length : position] = { key: next[position]?.key ?? run.id, run, endedAtMs: null };
  }
  const last = next.findLastIndex((slot) => endedFor(slot) < KEEP_LAST_MS);
  return next.filter((slot, position) => position <= last && endedFor(slot) < KEEP_BETWEEN_MS);
}
